"""Several cameras on the page."""

from playwright.sync_api import expect

from benchmarks.scenarios import view
from tests.web.page.steps import fits_the_screen, has_loaded, press, sees, visit
from tests.web.running import eventually


def test_watch_opens_on_every_camera_and_state_and_greys_only_a_dead_camera(
    page, three_cameras, drive, porch
):
    def tile(name):
        return page.get_by_role("region", name=name, exact=True)

    page.goto(three_cameras.page.url)
    expect(page.locator(".state-line")).to_have_text(["gardenforest", "carstreet", "parcellake"])
    has_loaded(page.locator(".camera img"))
    assert fits_the_screen(page)
    expect(tile("porch")).to_be_in_viewport(ratio=1)

    drive.stop()
    porch.show(view("street")[0])
    expect(tile("drive")).to_contain_text("camera fault")
    expect(tile("porch")).to_contain_text("street")
    expect(tile("drive").locator("img")).to_have_css("filter", "grayscale(1)")
    expect(tile("porch").locator("img")).to_have_css("filter", "none")
    tile("drive").locator(".notice").click()
    expect(page.get_by_label("Address")).to_have_value(
        f"http://viewer:***@127.0.0.1:{drive.port}/video"
    )
    drive.start()

    visit(page, "Watch")
    tile("porch").get_by_role("link").click()
    sees(page, "Camera: porch")
    expect(page.locator(".state")).to_have_text("street")
    expect(page.locator(".picture:not(.empty)")).to_have_count(2)  # it has no NIR
    with page.expect_response("**/live/refresh?camera=porch"):
        press(page, "Refresh")


def test_a_camera_is_added_named_taught_and_removed(page, site, porch):
    page.goto(f"{site.page.url}#setup")
    press(page, "Add a camera")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("camera")
    dialog.get_by_label("Address").fill(porch.url + "video")
    press(page, "Add")
    sees(page, "already a camera called")
    dialog.get_by_label("Name").fill(name := "<b> & #1?")
    press(page, "Add")
    expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "true")
    press(page, "Test")
    sees(page, "gives 240×180 pictures")
    press(page, "Rename")
    dialog.get_by_label("Name").fill("porch")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="porch")).to_have_attribute("aria-current", "true")
    assert fits_the_screen(page)

    visit(page, "Watch")
    page.get_by_role("region", name="porch").get_by_text("Teach it something").click()
    page.get_by_label("Name").fill("parcel")
    page.get_by_label("Class 1").fill("there")
    page.get_by_label("Method").select_option("scene")
    press(page, "Create")
    press(page, "Capture there")
    sees(page, "1 example")
    [example] = site.ok("GET", "/recognisers/parcel/pairs?place=dataset/there")
    assert (site.cameras_of_recognisers(), example["has_nir"]) == ({"parcel": "porch"}, False)

    visit(page, "Set up")
    press(page, "Remove")
    dialog.get_by_role("button", name="Remove").click()
    sees(page, "still serves 'parcel'")
    press(page, "Cancel")
    visit(page, "Teach")
    page.get_by_text("Options").click()
    page.get_by_role("combobox", name="Camera").select_option("camera")
    eventually(lambda: site.cameras_of_recognisers() == {"parcel": "camera"})
    visit(page, "Set up")
    press(page, "porch", "link")
    sees(page, "Once saved, its password is starred")
    press(page, "Remove")
    dialog.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("link", name="porch")).to_have_count(0)
    expect(page.get_by_label("Switcher")).to_have_value("h-bridge")
    assert site.camera_names() == ["camera"]
