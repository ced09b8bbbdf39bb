"""Regions on the page: drawn, named, labelled, trained and watched, as a person does it."""

import re

import pytest
from playwright.sync_api import expect

from tests.bays import BAYS, expected, write_pair, yard
from tests.web.page.steps import fits_the_screen, has_loaded, press, sees, visit
from tests.web.running import eventually, running


@pytest.fixture
def site(tmp_path):
    for number, taken in enumerate(["A", "BC", "AC", "B"]):
        write_pair(tmp_path / "yard" / taken / "1", yard(taken, number))
    with running(tmp_path / "yard", tmp_path / "data") as started:
        started.show("A")
        yield started


def point(page, x, y, picture=".surface"):
    expect(page.locator(picture)).to_be_visible()
    frame = page.locator(picture).bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def middle(name):
    box = BAYS[name]
    return (box["left"] + box["right"]) / 2, (box["top"] + box["bottom"]) / 2


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end), steps=3)
    page.mouse.up()


def drawn(site):
    return {region.pop("name"): region for region in site.recogniser()["teaching"]["regions"]}


def comes_to(site, **wanted):
    eventually(lambda: drawn(site) == {n: pytest.approx(b, abs=0.006) for n, b in wanted.items()})


def name_it(page, name):
    page.get_by_label("Region’s name").fill(name)
    press(page, "Rename")
    expect(page.get_by_label(f"Region {name}", exact=True)).to_be_visible()


def test_regions_are_drawn_moved_resized_named_and_removed(page, site):
    site.create("lot", ["free", "taken"], regions={})
    page.goto(f"{site.page.url}#teach/lot")
    drag(page, (0.2, 0.8), (0.05, 0.6))
    name_it(page, "<b>A#?")
    comes_to(site, **{"<b>A#?": BAYS["A"]})
    name_it(page, "A")
    page.mouse.click(*point(page, *middle("B")))
    name_it(page, "B")
    comes_to(site, A=BAYS["A"], B=BAYS["B"])

    drag(page, middle("B"), middle("C"))
    comes_to(site, A=BAYS["A"], B=BAYS["C"])
    drag(page, (0.71, 0.81), (0.81, 0.91))  # by the grip at its corner
    larger = BAYS["C"] | {"right": 0.8, "bottom": 0.9}
    comes_to(site, A=BAYS["A"], B=larger)
    page.get_by_label("Region A", exact=True).focus()
    for _ in range(4):
        page.keyboard.press("Shift+ArrowDown")
    taller = BAYS["A"] | {"bottom": 0.82}
    comes_to(site, A=taller, B=larger)

    page.get_by_label("Region’s name").fill("B")
    press(page, "Rename")
    sees(page, "There is already a region called “B”")
    press(page, "Remove")
    comes_to(site, B=larger)
    expect(page.locator(".drawing .box")).to_have_count(1)
    press(page, "Undo")
    comes_to(site, A=taller, B=larger)
    expect(page.locator(".drawing .box")).to_have_count(2)
    press(page, "Zoom")
    assert fits_the_screen(page)


def test_from_a_new_recogniser_to_counts_and_each_regions_journal(page, site):
    page.goto(f"{site.page.url}#new")
    for label, text in {"Name": "lot", "Class 1": "free", "Class 2": "taken"}.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Method").select_option("scene")
    page.get_by_label("Many regions").check()
    press(page, "Create")
    sees(page, "Drag to draw a region")
    for name in "ABC":
        site.ok("PUT", f"/recognisers/lot/regions/{name}", json=BAYS[name])
    press(page, "2. Label them")

    for taken in ("A", "BC", "AC"):
        site.show(taken)
        with page.expect_response(re.compile(r"/frames/\w+\.jpg")):
            press(page, "New picture")
        sees(page, "3 free")
        page.mouse.click(*point(page, *middle(taken[0])))
        for name in taken[1:]:
            press(page, f"{name}: free")
        press(page, "Save 3 examples")
        expect(page.get_by_role("button", name="Saved")).to_be_disabled()
    assert site.recogniser()["teaching"]["examples"] == {"free": 4, "taken": 5}
    press(page, "Train")
    sees(page, "The new model is live")

    site.show("B")
    press(page, "New picture")
    tiles = [f"{name}: {label}" for name, label in expected("B").items()]
    expect(page.locator(".region-tiles button")).to_have_text(tiles)
    page.get_by_text("Options").click()
    page.get_by_label("Binary sensor").select_option("occupancy")
    expect(page.get_by_label("It shows “Detected” for")).to_have_value("taken")
    assert fits_the_screen(page)

    visit(page, "Watch")
    expect(page.locator(".counts li")).to_have_text(["2free", "1taken"])
    has_loaded(page.locator(".views img").filter(visible=True))
    page.mouse.click(*point(page, *middle("B"), ".views .boxes"))
    sees(page, "Latest picture: taken")
    has_loaded(page.locator("dialog img"))
    press(page, "Its journal", "link")
    page.get_by_role("button", name="B: taken").first.click()
    sees(page, "It was taught as “taken”")
    press(page, "Close")
    expect(page.get_by_role("button", name="A: ")).to_have_count(0)
    press(page, "All regions", "link")
    expect(page.locator(".of-region")).to_have_text(["A", "B", "C"])
    assert fits_the_screen(page)
