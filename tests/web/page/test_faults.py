"""The page when things go wrong: the network, a finger, a link or a small screen."""

import re
from threading import Event

from playwright.sync_api import expect

from nirscene.web.routes import watch
from tests.web.page.steps import (
    choose_files,
    double_tap,
    fits_the_screen,
    has_loaded,
    made_up_file,
    press,
    sees,
    visit,
)
from tests.web.running import PATIENCE_S


def test_a_frozen_service_is_marked_stale_within_30_s_and_the_page_recovers(
    page, garden, monkeypatch
):
    frozen, thawed, status_of = Event(), Event(), watch.status_of

    def freeze(site):  # on the server's one thread, so every connection stays open and silent
        frozen.set()
        thawed.wait(PATIENCE_S)
        return status_of(site)

    page.clock.install()
    page.goto(garden.page.url)
    expect(page).to_have_title("forest · garden")
    has_loaded(page.locator(".figures img:visible"))
    monkeypatch.setattr(watch, "status_of", freeze)
    garden.service.changed()
    assert frozen.wait(PATIENCE_S)
    try:
        press(page, "Refresh")
        page.mouse.wheel(0, 2000)
        page.clock.run_for(29_000)
        notice = page.get_by_text("Last seen at")
        assert notice.is_visible()
        expect(notice).to_be_in_viewport()
        assert page.title() == "nirscene"
        for live in (".state", ".figures img", ".aside .stack.live"):
            expect(page.locator(live).first).to_have_css("filter", "grayscale(1)")
        label = "(element) => getComputedStyle(element, '::after').content"
        for marked in (".verdict h2", ".picture:visible"):
            assert "Last seen at" in page.locator(marked).first.evaluate(label)
        expect(page.get_by_role("button", name="Refresh")).to_have_attribute("aria-busy", "false")
    finally:
        thawed.set()
    garden.show("lake")
    page.clock.run_for(2000)
    expect(page).to_have_title("lake · garden")
    expect(notice).to_be_hidden()
    expect(page.locator(".state")).to_have_css("filter", "none")


def test_failed_lists_pictures_and_undo_are_tried_again(page, garden):
    blipped = re.compile(r"/api/(?!events)")

    def end_blip():
        page.unroute(blipped)
        page.clock.run_for(3000)

    page.clock.install()
    page.route(blipped, lambda route: route.abort())
    page.goto(garden.page.url)
    sees(page, "The picture did not load")
    expect(page.locator(".aside .loading")).to_contain_text("Trying again")
    expect(page.get_by_text("No change of state")).to_be_hidden()
    end_blip()
    has_loaded(page.locator(".figures img:visible"))
    expect(page.locator(".changes")).to_contain_text("forest")

    page.route(blipped, lambda route: route.abort())
    page.goto(f"{garden.page.url}#review/garden/dataset%2Flake")
    sees(page, "Trying again")
    expect(page.get_by_text("No examples yet")).to_be_hidden()
    end_blip()
    has_loaded(page.locator(".choose img"))
    press(page, "Select all")
    press(page, "Delete")
    sees(page, "No examples yet")
    page.route(blipped, lambda route: route.abort())
    press(page, "Undo")
    sees(page, "cannot be reached")
    end_blip()
    press(page, "Undo")
    expect(page.locator(".choose")).to_have_count(2)


def test_controls_stay_put_and_a_double_tap_does_no_harm(page, garden, synthetic_model_path):
    page.goto(f"{garden.page.url}#teach")
    position = "(element) => element.getBoundingClientRect().top + scrollY"
    next_capture = page.get_by_label("Capture lake")
    expect(page.locator(".class .loading:visible")).to_have_count(0)
    before = next_capture.evaluate(position)
    press(page, "Capture forest")
    has_loaded(page.locator(".class").first.locator("img"))
    assert next_capture.evaluate(position) == before

    press(page, "Edit lake")
    remove = page.get_by_role("button", name="Remove class")
    before = remove.bounding_box()
    page.get_by_label("Class name").fill("forest")
    press(page, "Rename")
    sees(page, "already a class")
    assert remove.bounding_box() == before
    remove.dblclick()
    sees(page, "Remove “lake” and its 2 examples?")
    press(page, "Cancel")
    press(page, "Edit lake")
    double_tap(remove)
    sees(page, "Remove “lake” and its 2 examples?")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".class")).to_have_count(2)

    train = page.get_by_role("button", name="Train again")
    before = train.evaluate(position)
    train.dblclick()
    expect(train).to_be_disabled()
    assert train.evaluate(position) == before
    assert garden.status()["training"]["state"] == "running"
    visit(page, "Move")
    choose_files(page, "Upload as this recogniser’s model", synthetic_model_path)
    sees(page, "is training")
    visit(page, "Review")
    press(page, "Cancel")
    sees(page, "Training was cancelled")


def test_uploads_queue_survive_a_rename_and_a_blip_and_list_every_refusal(
    page, garden, synthetic_dataset
):
    def pictures(start, stop, prefix=""):
        paths = sorted((synthetic_dataset / "lake").iterdir())[start:stop]
        return [made_up_file(prefix + path.name, path.read_bytes()) for path in paths]

    held = []
    page.route("**/examples", lambda route: held.append(route), times=1)
    page.goto(f"{garden.page.url}#teach")
    bad = [made_up_file(f"bad{number}.jpg") for number in range(7)]
    with page.expect_request("**/examples"):
        choose_files(page, "Upload lake", pictures(2, 6) + bad)  # the first pair is there already
    choose_files(page, "Upload lake", pictures(6, 8, prefix="long name " * 8))
    sees(page, "Uploading: 0 of 13 files")
    press(page, "Edit lake")
    page.get_by_label("Class name").fill("pond")
    press(page, "Rename")
    held[0].continue_()
    sees(page, "Added 2 examples. Some files were not added")
    assert garden.recogniser()["teaching"]["examples"]["pond"] == 4

    visit(page, "Watch")
    visit(page, "Teach")
    refusals = page.locator(".uploads li")
    expect(refusals).to_have_count(8)
    for file in bad:
        expect(refusals.filter(has_text=file["name"])).to_have_count(1)

    page.route("**/examples", lambda route: route.abort(), times=1)
    choose_files(page, "Upload pond", pictures(8, 12))
    sees(page, "4 files did not get through")
    press(page, "Send again")
    expect(page.locator(".class", has_text="pond")).to_contain_text("6 examples")


def test_file_names_are_grouped_into_examples_and_none_is_left_out(site):
    names = ["a_nir.jpg", "photo.jpg", "lone_nir.jpg", "a_rgb.jpg", "photo.jpg", "b.heic"]
    *examples, left_over = site.ok("POST", "/pairings", json={"names": names})
    assert (sorted(examples), left_over) == ([[1], [3, 0], [4]], [2, 5])


def test_a_link_to_a_missing_recogniser_says_so_and_one_can_be_renamed(page, garden):
    page.goto(f"{garden.page.url}#teach/garden")
    page.get_by_text("Options").click()
    press(page, "Rename this recogniser")
    page.get_by_label("Recogniser’s name").fill("back yard")
    press(page, "Rename")
    expect(page).to_have_url(f"{garden.page.url}#teach/back%20yard")
    expect(page.locator(".class", has_text="lake")).to_contain_text("2 examples")
    page.goto(f"{garden.page.url}#watch/garden")
    sees(page, "There is no recogniser called “garden”")
    expect(page.locator(".state")).to_have_count(0)
    press(page, "See what there is", "link")
    expect(page.locator(".state")).to_have_text("forest")


def test_small_screens_keep_things_in_sight_and_aiming_can_be_stopped(page, garden, monkeypatch):
    status_of = watch.status_of

    def with_a_full_inbox(site):
        status = status_of(site)
        status.recognisers[0].teaching.inbox = 200
        return status

    monkeypatch.setattr(watch, "status_of", with_a_full_inbox)
    page.goto(f"{garden.page.url}#setup")
    visit(page, "Watch")
    badge = page.locator(".badge")
    expect(badge).to_have_text("99+")
    tab = page.get_by_role("link", name="Review").bounding_box()
    assert badge.bounding_box()["y"] + badge.bounding_box()["height"] < tab["y"] + tab["height"] / 2
    for width in (320, 830, 1021, 390):
        page.set_viewport_size({"width": width, "height": 600})
        assert fits_the_screen(page)
        expect(page.get_by_role("link", name="New recogniser")).to_be_in_viewport(ratio=1)

    enlarge = page.get_by_role("button", name="False colour")
    enlarge.click()
    has_loaded(large := page.get_by_role("dialog").get_by_role("img"))
    expect(large).to_be_in_viewport(ratio=1)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    enlarge.click()
    press(page, "Close")
    page.go_back()  # the closed dialog's step is passed over
    expect(page).to_have_url(f"{garden.page.url}#setup")

    press(page, "Aim")
    press(page, "Stop")
    with page.expect_response("**/live/refresh?*"):
        press(page, "Aim")
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    # Well before the minute after which it ends by itself.
    expect(page.get_by_role("button", name="Aim")).to_be_visible(timeout=30_000)
    assert page.title() == "nirscene"
