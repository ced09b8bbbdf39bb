"""A view keeps what the person did and was told, through redraws and renames."""

from playwright.sync_api import expect

from benchmarks.common import free_ports
from tests.web.page.steps import choose_files, has_loaded, made_up_file, press, sees, visit
from tests.web.running import eventually, running
from tests.web.test_store import pair_of

GARDEN = "/recognisers/garden"


def test_a_refusal_and_the_focus_last_until_the_person_acts(page, garden):
    page.goto(f"{garden.page.url}#teach")
    (train := page.get_by_role("button", name="Train again")).press("Enter")
    sees(page, "No examples of 'forest'")
    garden.service.recogniser("garden").collection.add(pair_of(9), "inbox")
    garden.service.changed()
    expect(page.locator(".badge")).to_be_visible()
    assert page.get_by_text("No examples of 'forest'").is_visible()
    press(page, "Capture forest")
    expect(page.get_by_text("No examples of 'forest'")).to_be_hidden()
    train.press("Enter")
    expect(train).to_be_disabled()
    expect(train).to_be_focused()

    press(page, "Cancel")
    sees(page, "Training was cancelled")
    page.get_by_label("Edit lake").press("Enter")
    garden.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "pond"})  # redraws its buttons
    expect(page.get_by_label("Edit pond")).to_be_attached()
    page.keyboard.press("Enter")
    sees(page, "There is no class called 'lake'")  # a 404 is told as it is
    page.keyboard.press("Escape")
    expect(page.locator(".class", has_text="pond")).to_be_focused()

    visit(page, "Review")
    (trash := page.get_by_role("link", name="Trash")).press("Enter")
    expect(trash).to_have_attribute("aria-current", "true")
    expect(trash).to_be_focused()


def test_refusals_name_what_is_on_the_screen_and_go_at_the_next_try(page, site):
    page.goto(f"{site.page.url}#setup")
    page.get_by_label("Broker").fill("mqtt://broker")
    press(page, "Connect")
    sees(page, "“Broker”: give only a name")
    page.get_by_label("IR lamp’s GPIO pin").fill("17")
    press(page, "Save")
    expect(refusal := page.get_by_role("alert").first).to_have_text(
        "“IR lamp’s GPIO pin” 17 is also a pin of the switcher"
    )
    page.get_by_label("IR lamp’s GPIO pin").fill("")
    press(page, "Test")
    expect(refusal).not_to_contain_text("lamp")

    visit(page, "Move")
    choose_files(page, "Upload as a new recogniser", made_up_file("a.nirscene"))
    sees(page, "not a nirscene model")
    with page.expect_download():
        press(page, "Download a backup", "link")
    expect(page.locator(".toast")).to_be_hidden()


def test_a_first_restore_tells_its_result_and_no_download_leaves_the_page(
    page, garden, synthetic_dataset, tmp_path
):
    garden.ok(
        "PUT",
        "/mqtt",
        json={"host": "127.0.0.1", "port": free_ports(1)[0], "username": "a", "password": "b"},
    )
    (backup := tmp_path / "backup.zip").write_bytes(garden.http.get("/backup.zip").content)
    with running(synthetic_dataset, tmp_path / "new card") as fresh:
        page.goto(address := f"{fresh.page.url}#move")
        choose_files(page, "Restore a backup", backup)
        press(page, "Restore")
        sees(page, "Download 2 examples")
        expect(page.get_by_text("Restored 1 recogniser")).to_be_in_viewport()
        expect(page.get_by_text("password").last).to_contain_text("MQTT")
    sees(page, "Trying again")
    press(page, "Download a backup", "link")
    expect(page.locator(".toast")).to_contain_text("cannot be reached")
    assert page.url == address


def test_undo_back_and_colours_follow_a_rename(page, garden):
    def colour_of(label):
        return page.locator(".class", has_text=label).locator(".dot").get_attribute("style")

    page.clock.install()
    page.goto(f"{garden.page.url}#teach/garden")
    colours = colour_of("forest"), colour_of("lake")
    press(page, "Examples of lake", "link")
    page.locator(".choose").first.click()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))  # the toast must wait for this test
    press(page, "Delete")
    sees(page, "Moved 1 picture")
    visit(page, "Teach")
    garden.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "a pond"})
    garden.ok("PATCH", GARDEN, json={"name": "yard"})
    expect(page).to_have_url(f"{garden.page.url}#teach/yard")
    assert (colour_of("forest"), colour_of("a pond")) == colours
    press(page, "Undo")
    expect(page.locator(".class", has_text="a pond")).to_contain_text("2 examples")
    page.reload()
    page.go_back()
    expect(page).to_have_url(f"{garden.page.url}#review/yard/dataset%2Fa%20pond")
    has_loaded(page.locator(".choose img"))


def test_a_new_recogniser_shows_nothing_of_a_deleted_one_of_its_name(page, garden):
    page.goto(f"{garden.page.url}#teach/garden")
    choose_files(page, "Upload lake", made_up_file("bad.jpg"))
    expect(page.locator(".uploads")).to_contain_text("bad.jpg")
    garden.ok("DELETE", GARDEN)
    garden.create(classes=["gate"])
    eventually(lambda: page.get_by_label("Upload gate").is_visible())
    expect(page.locator(".uploads")).to_be_hidden()
