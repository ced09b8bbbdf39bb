"""“Tell me when something is unusual”, from an empty page to a parcel that is marked usual."""

import pytest
from playwright.sync_api import expect

from tests.bays import write_pair
from tests.porch import porch, show
from tests.web.page.steps import fits_the_screen, has_loaded, press, sees, visit
from tests.web.running import eventually, running


@pytest.fixture
def site(tmp_path):
    write_pair(tmp_path / "scenes" / "clear" / "1", porch())
    with running(tmp_path / "scenes", tmp_path / "data") as started:
        yield started


def test_it_teaches_itself_reports_a_parcel_and_can_be_corrected(page, site):
    def becomes(state):
        eventually(lambda: site.recogniser()["state"] == state)

    page.goto(site.page.url)
    press(page, "Tell me when something is unusual")
    page.get_by_label("Name of the place").fill("Porch")
    press(page, "Next")
    press(page, "Draw a region")
    page.get_by_label("left %").fill("30")
    page.get_by_label("top %").fill("30")
    press(page, "Set region")
    sees(page, "Once you train")
    press(page, "Start watching")
    sees(page, "It is watching.")
    becomes("usual")
    assert site.recogniser()["model"]["roi"]["left"] == 0.3
    page.get_by_label("A thing must stay for").select_option("0")
    eventually(lambda: site.recogniser()["teaching"]["unusual"]["stay_s"] == 0)
    assert fits_the_screen(page)

    show(site, parcel=1)
    becomes("unusual")
    visit(page, "Journal")
    page.locator("button.change", has_text="unusual").click()
    has_loaded(page.locator("dialog img"))
    press(page, "This is usual")
    sees(page, "From now on this is usual.")
    becomes("usual")
    press(page, "Close")

    visit(page, "Teach")
    expect(page.locator(".usual-views li")).to_have_count(4)
    page.get_by_role("button", name="Forget the view").first.click()
    becomes("unusual")
    press(page, "Undo")
    becomes("usual")
