"""A new user's first hour, from a bare camera to a sensor in Home Assistant."""

import zipfile

from playwright.sync_api import expect

from tests.web.page.steps import choose_files, fits_the_screen, has_loaded, press, sees, visit
from tests.web.running import eventually, running


def test_from_a_bare_camera_to_home_assistant(page, broker, synthetic_dataset, tmp_path):
    bare = {"switcher": {"kind": "none", "pins": []}}
    with running(synthetic_dataset, tmp_path / "data", ["cam.example"], **bare) as site:
        page.goto(site.page.url)
        expect(page.locator(".card")).to_have_css("border-radius", "14px")  # styled, yet no file
        expect(page.get_by_role("alert")).to_be_hidden()
        page.get_by_label("Link or token").fill("wrong")
        press(page, "Open")
        sees(page, "not this camera's token")
        page.get_by_label("Link or token").fill(f" {site.page.link} ")
        press(page, "Open")
        expect(page).to_have_url(f"{site.page.url}#teach")
        site.http.get(site.page.link)

        has_loaded(page.locator(".picture img"))

        visit(page, "Set up")
        page.get_by_label("Switcher").select_option("h-bridge")
        page.get_by_label("GPIO pin", exact=True).fill("17")
        page.get_by_label("Second GPIO pin").fill("17")
        press(page, "Save")
        sees(page, "2 distinct pin")
        page.get_by_label("Second GPIO pin").fill("27")
        press(page, "Save")
        sees(page, "Now press Test")
        press(page, "Test")
        sees(page, "it moves both ways")
        labels = {"host": "Broker", "port": "Port", "username": "User name", "password": "Password"}
        for key, label in labels.items():
            page.get_by_label(label, exact=True).fill(str(broker.settings[key]))
        press(page, "Connect")
        sees(page, "Connected to")
        assert fits_the_screen(page)

        visit(page, "Teach")
        page.get_by_label("Name").fill("Küche #1?")
        page.get_by_label("Method").select_option("scene")
        page.get_by_label("Class 1").fill("<b>")
        page.get_by_label("Class 2").fill("../x")
        page.keyboard.press("Enter")
        sees(page, "cannot hold a slash")
        page.get_by_label("Class 2").fill("water")
        page.keyboard.press("Enter")
        press(page, "Draw a region")
        expect(page.locator(".picture:not(.empty)")).to_be_visible()
        frame = page.locator(".picture").bounding_box()
        page.mouse.move(frame["x"] + frame["width"] / 10, frame["y"] + frame["height"] / 5)
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] + 9, frame["y"] + frame["height"] + 9)
        page.mouse.up()
        sees(page, "Once you train, it will look only inside the frame")
        press(page, "Train")
        sees(page, "No examples of")
        for number in range(1, 4):
            site.show("forest")
            press(page, "Capture <b>")
            expect(page.locator(".class").first).to_contain_text(f"{number} example")
            expect(page.get_by_label("Capture <b>")).to_have_attribute("aria-busy", "false")
        expect(page.locator(".class").first).to_contain_text("Still to see")
        choose_files(page, "Upload water", sorted((synthetic_dataset / "lake").iterdir()))
        sees(page, "Added 6 examples")
        expect(page.get_by_text("No examples of")).to_have_count(0)  # that refusal is out of date
        press(page, "Train")
        sees(page, "right on examples it had not seen")
        sees(page, "It looks only inside the frame")
        roi = site.recogniser()["model"]["roi"]
        assert [round(share, 1) for share in roi.values()] == [0.1, 0.2, 1, 1]
        assert fits_the_screen(page)

        press(page, "Watch it work", "link")
        expect(page.locator(".state")).to_have_text("<b>")
        press(page, "lake")
        expect(page.locator(".state")).to_have_text("water")
        expect(page.locator(".picture:not(.empty)")).to_have_count(4)
        expect(page.locator(".scale")).to_have_text("for “<b>”for “water”")
        expect(page.locator(".aside li", has_text="<b>").first).to_be_visible()
        assert fits_the_screen(page)
        with broker.listener() as home:
            eventually(lambda: "water" in home.seen.values())

        visit(page, "Move")
        with page.expect_download() as download:
            press(page, "Download 9 examples", "link")
        assert len(zipfile.ZipFile(download.value.path()).namelist()) == 1 + 9 * 3
    sees(page, "cannot be reached")
