"""A tap lands on what was in sight, however late the service answers."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.page.steps import SlowLink, choose_files, has_loaded, press, sees
from tests.web.running import eventually
from tests.web.test_store import pair_of


@pytest.fixture
def unsorted(endless_training, site):
    """Four pairs in the class "unsorted". Returns a function that adds another."""
    site.create(classes=["forest", "street", "unsorted"])

    def add(level):
        site.service.recogniser("garden").collection.add(pair_of(level), "dataset/unsorted")
        site.service.changed()

    for level in (10, 60, 110, 160):
        add(level)
    return add


def ids_in(site, label):
    return [
        pair["id"] for pair in site.ok("GET", f"/recognisers/garden/pairs?place=dataset/{label}")
    ]


def open_unsorted(page, site):
    page.goto(f"{site.page.url}#review/garden/dataset%2Funsorted")
    expect(tiles := page.locator(".choose")).to_have_count(4)
    return tiles


def test_each_picture_gets_the_label_that_was_pressed_for_it(page, site, unsorted):
    first, second, third, _ = ids_in(site, "unsorted")
    tiles, link = open_unsorted(page, site), SlowLink(page, "**/moves")
    for key, label in ((first, "forest"), (second, "street")):
        page.locator(f".choose[value='{key}']").click()
        press(page, label)
    unsorted(210)  # the listing that this brings still holds both
    tiles.first.click()
    page.keyboard.press("1")
    sees(page, "0 of 1 selected")
    link.deliver()
    sees(page, "0 of 2 selected")
    assert (set(ids_in(site, "forest")), ids_in(site, "street")) == ({first, third}, [second])


def test_pictures_stay_in_place_while_others_come_and_go(page, site, unsorted):
    first, *_, last = ids_in(site, "unsorted")
    tiles, aimed_at = open_unsorted(page, site), page.locator(f".choose[value='{last}']")
    before = aimed_at.bounding_box()
    unsorted(210)
    expect(tiles).to_have_count(5)
    assert aimed_at.bounding_box() == before
    site.ok("POST", "/recognisers/garden/moves", json={"places": {first: "trash"}})
    sees(page, "0 of 4 selected")
    assert aimed_at.bounding_box() == before

    page.route("**/moves", lambda route: route.abort())
    press(page, "Select all")
    press(page, "forest")
    sees(page, "cannot be reached")
    sees(page, "0 of 4 selected")  # what did not get through is back


def test_the_undo_toast_can_be_scrolled_clear_of_and_leaves(page, site, unsorted):
    page.clock.install()
    tiles = open_unsorted(page, site)
    tiles.first.click()
    press(page, "forest")
    expect(toast := page.locator(".toast")).to_contain_text("Undo")
    page.evaluate("scrollTo(0, 1e6)")
    content = page.locator("main").bounding_box()
    assert content["y"] + content["height"] <= toast.bounding_box()["y"] + 1
    page.clock.run_for(10_100)
    assert not toast.is_visible()


def test_a_new_class_comes_and_goes_with_its_pictures(page, site, unsorted):
    def label_as_shed():
        open_unsorted(page, site).first.click()
        press(page, "a new class…")
        page.get_by_label("New class").fill("shed")
        page.keyboard.press("Enter")

    def classes():
        return list(site.recogniser()["teaching"]["examples"])

    label_as_shed()
    press(page, "Undo")
    expect(page.locator(".toast")).to_be_hidden()
    assert "shed" not in classes()
    for label in ("forest", "street"):
        site.ok("POST", f"/recognisers/garden/classes/{label}/capture")
    site.ok("POST", "/recognisers/garden/train")
    label_as_shed()
    sees(page, "is training")
    assert "shed" not in classes()


def test_an_impatient_second_tap_answers_no_other_question(page, site, unsorted):
    pairs = site.service.recogniser("garden").collection
    pairs.move(dict.fromkeys(ids_in(site, "unsorted"), "inbox"))
    page.goto(f"{site.page.url}#questions")
    has_loaded(page.locator(".asked img"))
    link = SlowLink(page, "**/answer")
    page.get_by_role("button", name="forest").click()
    expect(page.locator(".asked")).to_have_css("opacity", "0.4")
    page.get_by_role("button", name="street").click()
    page.get_by_label("New class").fill("shed")
    page.keyboard.press("Enter")
    link.deliver()
    sees(page, "1 answer")
    expect(page.locator(".asking")).to_have_attribute("aria-busy", "false")
    assert site.recogniser()["teaching"]["examples"] == {"forest": 1, "street": 0, "unsorted": 0}


def test_a_region_that_is_renamed_or_tapped_meanwhile_keeps_that_change(
    page, endless_training, site
):
    site.create(classes=["free", "taken"], regions={"A": {"right": 0.4}, "B": {"left": 0.6}})
    page.goto(f"{site.page.url}#teach")
    has_loaded(page.locator(".surface img"))
    link = SlowLink(page, "**/labels")
    press(page, "Save 2 examples")
    press(page, "A: free")
    link.deliver()
    sees(page, "Saved 2 examples")
    expect(page.get_by_role("button", name="Save 2 examples")).to_be_enabled()

    press(page, "1. Draw regions")
    link = SlowLink(page, re.compile("/regions/"))
    press(page, "Region A")
    page.get_by_label("Region’s name").fill("C")
    press(page, "Rename")
    page.get_by_label("Region C").press("ArrowRight")
    link.deliver()

    def lefts():
        return {each["name"]: each["left"] for each in site.recogniser()["teaching"]["regions"]}

    eventually(lambda: lefts() == {"C": 0.005, "B": 0.6})


def test_cancel_breaks_a_restore_off(page, garden, tmp_path):
    (backup := tmp_path / "backup.zip").write_bytes(garden.http.get("/backup.zip").content)
    garden.ok("DELETE", "/recognisers/garden")
    page.goto(f"{garden.page.url}#move")
    choose_files(page, "Restore a backup", backup)
    link = SlowLink(page, "**/api/restore")
    press(page, "Restore")
    link.waits()
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/restore")):
        press(page, "Cancel")
    sees(page, "Cancelled. Nothing was changed")
    assert not garden.service.recognisers
