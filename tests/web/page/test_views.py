"""What each of the pages is for."""

import re
import zipfile

from playwright.sync_api import expect

from nirscene.live.events import Notice
from nirscene.pipeline.settings import Region
from nirscene.service.mqtt_link import MqttStatus
from nirscene.service.training import Training
from nirscene.service.training_job import NamedPicture
from nirscene.store.lesson import Comparison
from nirscene.web.routes import teach, watch
from tests.web.page.steps import (
    choose_files,
    fits_the_screen,
    has_loaded,
    made_up_file,
    press,
    sees,
    visit,
)
from tests.web.running import eventually
from tests.web.test_store import pair_of


def examples_of(site):
    return {
        label: size for label, size in site.recogniser()["teaching"]["examples"].items() if size
    }


def test_review_labels_by_touch_and_by_keyboard_and_the_trash_outlives_a_reload(
    page, endless_training, site
):
    site.create(classes=["house", "tree", "unsorted"])
    pairs = site.service.recogniser("garden").collection
    for level in range(50):  # more than are drawn at first
        pairs.add(pair_of(4 * level), "dataset/unsorted")
    page.goto(f"{site.page.url}#review/garden/dataset%2Funsorted")
    tiles = page.locator(".choose")
    tiles.nth(0).click()
    tiles.nth(2).click(modifiers=["Shift"])
    press(page, "house")
    sees(page, "0 of 47 selected")
    page.keyboard.press("Space")
    page.keyboard.press("2")
    sees(page, "Labelled 1 picture “tree”")
    tiles.first.click()
    press(page, "a new class…")
    page.get_by_label("New class").fill("shed")
    page.keyboard.press("Enter")
    sees(page, "Labelled 1 picture “shed”")
    assert fits_the_screen(page)

    visit(page, "Teach")
    press(page, "Edit house")
    press(page, "Remove class…")
    press(page, "Remove")
    expect(page.locator(".class")).to_have_count(3)
    page.reload()
    visit(page, "Review")
    page.get_by_role("link", name="Trash").click()
    expect(tiles).to_contain_text(["from house"] * 3)
    tiles.first.click()
    press(page, "Erase…")
    press(page, "Erase")
    sees(page, "0 of 2 selected")
    press(page, "Select all")
    press(page, "Restore")
    sees(page, "The trash is empty")
    sees(page, "Restored 2 pictures")
    assert examples_of(site) == {"house": 2, "tree": 1, "shed": 1, "unsorted": 45}


def test_training_shows_a_mislabelled_picture_and_notices_changes_by_content(
    page, site, synthetic_dataset
):
    site.create(classes=["forest", "lake"], preset="scene")
    forest, lake = (sorted((synthetic_dataset / name).iterdir()) for name in ("forest", "lake"))
    site.upload("forest", forest + lake[:2])
    site.upload("lake", lake[2:])
    page.goto(f"{site.page.url}#teach")
    press(page, "Train")
    sees(page, "Labelled forest, but looks like lake")
    has_loaded(page.locator(".doubt img"))
    sees(page, "has learnt every example")
    for old, new in (("forest", "x"), ("lake", "forest"), ("x", "lake")):
        site.ok("PATCH", f"/recognisers/garden/classes/{old}", json={"name": new})
    sees(page, "changed since training")
    for old, new in (("forest", "x"), ("lake", "forest"), ("x", "lake")):
        site.ok("PATCH", f"/recognisers/garden/classes/{old}", json={"name": new})
    sees(page, "has learnt every example")
    site.ok("PATCH", "/recognisers/garden/classes/lake", json={"name": "pond"})
    expect(page.locator(".report")).to_contain_text("Taken for pond 1 time")
    is_right = page.get_by_role("button", name="The label is right")
    is_right.click()
    expect(is_right).to_have_attribute("aria-pressed", "true")
    press(page, "It is pond")
    eventually(lambda: examples_of(site) == {"forest": 6, "pond": 6})
    expect(page.locator(".doubt")).to_have_count(0)


def test_offers_and_warnings_reach_the_page(page, garden, monkeypatch):
    region = Region(left=0.25, top=0.5, right=0.75, bottom=1)
    example, _ = garden.ok("GET", "/recognisers/garden/pairs?place=dataset/lake")
    unreadable = NamedPicture(example["id"], "lake", "it cannot be read")
    worse = Comparison(examples=20, right=15, previous_right=18)
    report_on, status_of = teach.report_on, watch.status_of

    def with_a_suggestion(recogniser):
        return report_on(recogniser).model_copy(
            update={"suggested_region": region, "comparison": worse}
        )

    def with_warnings(site):
        status = status_of(site)
        status.cameras[0].rig.notices = [
            Notice("unconfirmed", "Run `nirscene calibrate` in daylight")
        ]
        status.mqtt = MqttStatus("blocked", "The broker drops our messages", name_taken=True)
        status.training = Training("garden", "failed", error="It failed", pictures=(unreadable,))
        return status

    monkeypatch.setattr(teach, "report_on", with_a_suggestion)
    monkeypatch.setattr(watch, "status_of", with_warnings)
    monkeypatch.setattr(teach, "why_unavailable", lambda: None)
    page.goto(f"{garden.page.url}#new")
    expect(page.get_by_label("Method")).to_have_value("fused")
    sees(page, "Run “Calibrate” in daylight")
    monkeypatch.setattr(teach, "why_unavailable", lambda: "Run `nirscene fetch` first.")
    page.reload()
    expect(page.get_by_label("Method")).to_have_value("scene")
    sees(page, "“fused” cannot be trained here. Run nirscene fetch first.")

    visit(page, "Watch")
    sees(page, "The filter is not confirmed to move")
    visit(page, "Set up")
    sees(page, "The broker drops our messages")
    sees(page, "This replaces that installation")
    visit(page, "Teach")
    sees(page, "got 15 right and the previous one 18. The previous model may serve you better")
    sees(page, "In lake: it cannot be read")
    has_loaded(page.locator(".doubt img"))
    press(page, "Use that region")
    sees(page, "Once you train, it will look only inside the frame")
    assert garden.recogniser()["teaching"]["roi"] == region.model_dump()


def test_set_up_tests_what_is_on_screen_and_saves_only_what_was_edited(page, site):
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(f"{site.page.url}#setup")
    page.get_by_label("The two positions are reversed").check()
    press(page, "Test")
    failure = page.locator(".findings li").first
    expect(failure).to_contain_text("change “The two positions are reversed”")
    expect(failure).to_be_in_viewport()
    sees(page, "Press Save to keep them")
    assert not site.ok("GET", "/rig")["switcher"]["reversed"]
    expect(page.get_by_label("The two positions are reversed")).to_be_checked()

    page.get_by_label("The two positions are reversed").uncheck()
    page.get_by_label("Pulse, seconds").fill("0.02")
    site.ok("PATCH", "/rig", json={"switcher": {"settle_s": 0.07}})  # as a calibration would
    press(page, "Save")
    sees(page, "Saved")
    expect(page.get_by_label("Settle time")).to_have_value("0.07")
    switcher = site.ok("GET", "/rig")["switcher"]
    assert (switcher["settle_s"], switcher["pulse_s"]) == (0.07, 0.02)

    page.get_by_label("Switcher").select_option("none")
    page.get_by_label("Turn the picture").select_option("90")
    press(page, "Save")
    expect(page.get_by_role("button", name="Calibrate")).to_be_hidden()
    visit(page, "Watch")
    sees(page, "colour only")
    expect(page.locator(".figure:visible")).to_have_count(1)
    assert site.ok("GET", "/rig")["camera"]["rotation"] == 90


def test_move_takes_models_examples_and_backups_out_and_in(
    page, garden, synthetic_model_path, tmp_path
):
    def download(link, name):
        with page.expect_download() as started:
            press(page, link, "link")
        started.value.save_as(tmp_path / name)
        return tmp_path / name

    page.goto(f"{garden.page.url}#move")
    examples = download("Download 2 examples", "yard.zip")
    backup = download("Download a backup", "backup.zip")
    assert zipfile.is_zipfile(backup)
    choose_files(page, "Upload examples", examples)
    press(page, "Upload")
    sees(page, "Added 2 examples to “yard”")

    choose_files(page, "Upload as a new recogniser", made_up_file("a.nirscene"))
    sees(page, "not a nirscene model")
    assert sorted(garden.service.recognisers) == ["garden", "yard"]
    choose_files(page, "Upload as a new recogniser", synthetic_model_path)
    expect(page).to_have_url(re.compile("#watch/synthetic"))
    expect(page.locator(".state")).to_have_text("forest")
    visit(page, "Move")
    choose_files(page, "Upload as this recogniser’s model", synthetic_model_path)
    sees(page, "The uploaded model is live")
    visit(page, "Teach")
    press(page, "Use the previous model")
    sees(page, "The other model is live")

    page.get_by_text("Options").click()
    press(page, "Delete this recogniser")
    press(page, "Delete")
    press(page, "Restore synthetic")
    expect(page).to_have_url(re.compile("#teach/synthetic"))
    garden.ok("DELETE", "/recognisers/garden")
    visit(page, "Move")
    choose_files(page, "Restore a backup", backup)
    press(page, "Restore")
    sees(page, "Restored 1 recogniser: “garden”")
    assert "garden" in garden.service.recognisers
