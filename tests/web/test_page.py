"""The page in real Chromium, at a phone's width."""

import re
import zipfile

from playwright.sync_api import expect

from nirscene.device.simulated.mechanism import Mechanism
from nirscene.device.switchers import ask_person
from tests.web.running import eventually, running


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def visit(page, tab):
    link = page.get_by_role("navigation").get_by_role("link", name=tab)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")  # the old view stays for a moment


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_a_bare_camera_to_home_assistant(
    page, broker, synthetic_dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(Mechanism, "move_by_hand", staticmethod(ask_person))  # as on a real rig
    bare = {"switcher": {"kind": "manual", "pins": []}}
    with running(synthetic_dataset, tmp_path / "data", ["cam.example"], **bare) as site:
        page.goto(site.page.url)
        expect(page.get_by_text("needs its token")).to_be_visible()
        page.goto(site.page.link)
        expect(page).to_have_url(f"{site.page.url}#teach")
        site.http.get(site.page.link)

        press(page, "Go to Set up", "link")
        page.get_by_label("Switcher").select_option("h-bridge")
        page.get_by_label("GPIO pin", exact=True).fill("17")
        page.get_by_label("Second GPIO pin").fill("17")
        press(page, "Save")
        expect(page.get_by_text("2 distinct pin")).to_be_visible()
        page.get_by_label("Second GPIO pin").fill("27")
        press(page, "Save")
        expect(page.get_by_text("Now test the filter")).to_be_visible()
        press(page, "Test the filter")
        expect(page.get_by_text("it moves both ways")).to_be_visible()
        labels = {"host": "Broker", "port": "Port", "username": "User name", "password": "Password"}
        for key, label in labels.items():
            page.get_by_label(label, exact=True).fill(str(broker.settings[key]))
        press(page, "Connect")
        expect(page.get_by_text("Connected to")).to_be_visible()
        assert fits_the_screen(page)

        visit(page, "Teach")
        page.get_by_label("Name").fill("Küche #1?")
        page.get_by_label("Class 1").fill("<b>")
        page.get_by_label("Class 2").fill("../x")
        page.keyboard.press("Enter")
        expect(page.get_by_text("cannot hold a slash")).to_be_visible()
        page.get_by_label("Class 2").fill("water")
        page.keyboard.press("Enter")
        press(page, "Draw a region")
        expect(page.locator(".picture:not(.empty)")).to_be_visible()
        frame = page.locator(".picture").bounding_box()
        page.mouse.move(frame["x"] + frame["width"] / 10, frame["y"] + frame["height"] / 5)
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] + 9, frame["y"] + frame["height"] + 9)
        page.mouse.up()
        expect(page.get_by_text("only inside the frame")).to_be_visible()
        press(page, "Train")
        expect(page.get_by_text("No examples of")).to_be_visible()
        for number in range(1, 4):
            site.show("forest")
            press(page, "Capture <b>")
            expect(page.locator(".class").first).to_contain_text(f"{number} example")
            expect(page.get_by_label("Capture <b>")).to_have_attribute("aria-busy", "false")
        expect(page.locator(".class").first).to_contain_text("other times of day")
        with page.expect_file_chooser() as chooser:
            press(page, "Upload water")
        chooser.value.set_files(sorted((synthetic_dataset / "lake").iterdir()))
        expect(page.get_by_text("Added 6 examples")).to_be_visible()
        press(page, "Train")
        expect(page.get_by_text("right on examples it had not seen")).to_be_visible()
        roi = site.recogniser()["model"]["roi"]
        assert [round(share, 1) for share in roi.values()] == [0.1, 0.2, 1, 1]
        assert fits_the_screen(page)

        press(page, "Watch it work", "link")
        expect(page.locator(".state")).to_have_text("<b>")
        press(page, "lake")
        expect(page.locator(".state")).to_have_text("water")
        expect(page.locator(".picture:not(.empty)")).to_have_count(4)
        expect(page.locator(".aside li", has_text="<b>").first).to_be_visible()
        assert fits_the_screen(page)
        with broker.listener() as home:
            eventually(lambda: "water" in home.seen.values())

        visit(page, "Move")
        with page.expect_download() as download:
            press(page, "Download 9 examples", "link")
        assert len(zipfile.ZipFile(download.value.path()).namelist()) == 1 + 9 * 3
    expect(page.get_by_text("cannot be reached")).to_be_visible()


def test_review_labels_relabels_deletes_and_undoes_by_touch_and_by_keyboard(page, site):
    site.create(classes=["house", "tree"])
    pairs = site.service.recogniser("garden").collection
    eventually(lambda: site.loop.latest)
    with site.service._collecting:  # the inbox gets these and no others
        pairs.trim("inbox", 0)
        site.service._inboxes["garden"].settle(site.loop.latest.pair)
        for _ in range(50):
            pairs.add(site.loop.latest.pair, "inbox")
    page.goto(f"{site.page.url}#review")
    tiles = page.locator(".choose")
    tiles.nth(0).click()
    tiles.nth(2).click(modifiers=["Shift"])
    press(page, "house")
    expect(page.get_by_text("0 of 47 selected")).to_be_visible()
    page.keyboard.press("Space")
    page.keyboard.press("2")
    expect(page.get_by_text("Labelled 1 pair “tree”")).to_be_visible()
    press(page, "Select all")
    press(page, "Delete")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("0 of 46 selected")).to_be_visible()
    page.get_by_role("link", name="house").click()
    expect(tiles).to_have_count(3)
    tiles.first.click()
    press(page, "a new class…")
    page.get_by_label("New class").fill("shed")
    page.keyboard.press("Enter")
    expect(tiles).to_have_count(2)
    assert pairs.sizes() == {"inbox": 46, "dataset/house": 2, "dataset/tree": 1, "dataset/shed": 1}
    assert fits_the_screen(page)

    visit(page, "Teach")
    press(page, "Edit house")
    press(page, "Remove class")
    expect(page.locator(".class")).to_have_count(2)
    press(page, "Undo")
    expect(page.locator(".class").first).to_contain_text("2 examples")


def test_an_uploaded_model_goes_live_and_a_wrong_file_leaves_nothing(
    page, site, synthetic_model_path
):
    def upload(button, file):
        with page.expect_file_chooser() as chooser:
            press(page, button)
        chooser.value.set_files(file)

    page.goto(f"{site.page.url}#move")
    upload(
        "Upload as a new recogniser", {"name": "a.zip", "mimeType": "text/plain", "buffer": b"a"}
    )
    expect(page.get_by_text("not a nirscene model")).to_be_visible()
    assert not site.service.recognisers
    upload("Upload as a new recogniser", synthetic_model_path)
    expect(page.locator(".state")).to_have_text("forest")
    visit(page, "Move")
    upload("Upload as this recogniser’s model", synthetic_model_path)
    visit(page, "Teach")
    press(page, "Use the previous model")
    expect(page.get_by_text("The other model is live")).to_be_visible()
    site.simulation.world.fault = "stall"
    page.goto(site.page.url)
    expect(page.locator(".state")).to_have_text("camera fault")
    expect(page).to_have_url(re.compile("#watch/synthetic"))
