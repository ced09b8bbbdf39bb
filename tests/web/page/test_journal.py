"""The journal's page, on a past that is written on a simulated clock."""

import re
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from types import SimpleNamespace

from playwright.sync_api import expect

from benchmarks.journal import simulated_time
from nirscene.store.identity import id_from_name
from nirscene.store.journal import Change, Journal
from nirscene.web import status
from tests.web.page.steps import fits_the_screen, has_loaded, press, sees
from tests.web.running import eventually, running

HOUR_S = 3600


def width_of(locator):
    return locator.bounding_box()["width"]


def key_of(page):
    return page.locator(".key li")


@contextmanager
def garden_with_a_past(scenes, model, data):
    """Five days ago: lake until 8:00, a minute of street, forest until 18:00, then 34 h off."""
    day = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(5)
    (data / "recognisers/garden").mkdir(parents=True)
    runs = [("lake", 9 * HOUR_S), ("street", 60), ("forest", 10 * HOUR_S - 60)], [("lake", HOUR_S)]
    with simulated_time() as clock:
        clock.unix_s = day.timestamp() - HOUR_S
        for states in runs:
            with closing(Journal(data)) as journal:
                for state, seconds in states:
                    change = Change(id_from_name("garden"), "garden", "unknown", state)
                    journal.record("loop", clock.uptime_s, [change])
                    clock.wait(seconds)
            clock.wait(34 * HOUR_S)
    with running(scenes, data) as site:
        site.ok("POST", "/recognisers/garden/model", files={"file": model.read_bytes()})
        eventually(lambda: site.recogniser()["state"] == "forest")
        yield site, day


def test_a_typed_day_is_filled_by_its_states_and_gaps_and_its_band_can_be_tapped(
    page, synthetic_dataset, synthetic_model_path, tmp_path
):
    with garden_with_a_past(synthetic_dataset, synthetic_model_path, tmp_path) as (site, day):
        page.goto(f"{site.page.url}#journal")
        (date := page.get_by_label("Date")).focus()
        page.keyboard.type(f"{day:%m%d%Y}", delay=30)
        expect(key_of(page)).to_have_text(
            ["forest9 h 59 min", "lake8 h", "not running6 h", "street1 min"]
        )
        expect(date).to_have_value(f"{day:%Y-%m-%d}")
        expect(date).to_be_focused()
        lines = ["Not running for 34 h", "forest", "street", "lake"]
        expect(page.locator(".changes li")).to_contain_text(lines)

        band = page.locator(".band")
        for hour, told in (8.2, "for 1 min."), (4, "for 9 h."), (21, "nirscene was off"):
            band.click(position={"x": width_of(band) * hour / 24, "y": 10}, delay=5)
            expect(page.get_by_role("dialog")).to_contain_text(told)
            press(page, "Close")
        page.get_by_role("link", name="Later").press("Enter")
        expect(key_of(page)).to_have_text(["not running24 h"])
        expect(page.locator(".changes li")).to_contain_text(["Not running for 34 h"])
        page.keyboard.press("Enter")
        expect(key_of(page)).to_have_text(["not running23 h", "lake1 h"])


def test_a_recogniser_that_has_never_run_says_that_nothing_was_recorded(page, site):
    site.create()
    page.goto(f"{site.page.url}#journal")
    expect(page.get_by_text("Nothing was recorded in this day")).to_be_visible()


def test_the_present_state_grows_and_the_page_moves_on_at_midnight(page, garden, monkeypatch):
    page.goto(f"{garden.page.url}#journal")
    press(page, "Week", "link")
    press(page, "Day", "link")
    (line := page.locator("button.change", has_text="forest")).focus()
    garden.show("lake")
    expect(page.locator(".changes li").first).to_contain_text("lake")
    expect(line).to_be_focused()

    def skip(seconds):
        later = datetime.now().astimezone() + timedelta(seconds=seconds)
        calendar = SimpleNamespace(now=lambda _: later, fromtimestamp=datetime.fromtimestamp)
        monkeypatch.setattr(status, "datetime", calendar)
        garden.service.changed()
        return later

    skip(7 * 60)
    expect(page.locator(".key")).to_contain_text(re.compile("lake[78] min"))
    page.locator("button.change", has_text="lake").click()
    sees(page, re.compile("for [78] min so far"))
    press(page, "Close")
    tomorrow = skip(24 * HOUR_S)
    expect(page.get_by_label("Date")).to_have_value(f"{tomorrow:%Y-%m-%d}")


def test_a_change_shows_why_in_large_pictures_and_a_mistake_becomes_an_example(page, garden):
    garden.show("lake")
    eventually(lambda: garden.recogniser()["state"] == "lake")
    garden.simulation.world.fault = "stall"
    page.goto(f"{garden.page.url}#journal")
    expect(page.locator(".key")).to_contain_text("camera fault")
    colours = page.locator(".key .dot").evaluate_all(
        "(dots) => dots.map((dot) => getComputedStyle(dot).background)"
    )
    assert len(set(colours)) == len(colours) >= 3
    press(page, "Week", "link")
    expect(page.locator(".day")).to_have_count(7)
    page.locator(".change", has_text="lake").click()
    sees(page, "It was taught as “lake”")
    has_loaded(pictures := page.get_by_role("dialog").locator("img"))
    expect(pictures).to_have_count(4)
    assert width_of(pictures.first) > 320
    press(page, "Enlarge: Evidence")
    assert width_of(page.locator(".enlarged img")) > 800
    page.keyboard.press("Escape")

    press(page, "forest")
    press(page, "Undo")
    sees(page, "becomes an example")
    press(page, "street")  # the uploaded model knows it, though it was not taught here
    sees(page, "Filed as an example of “street”")
    assert garden.recogniser()["teaching"]["examples"] == {"forest": 0, "lake": 2, "street": 1}
    press(page, "Close")
    expect(page.locator(".changes")).to_contain_text("filed as street")
    assert fits_the_screen(page)

    with page.expect_download() as download:
        press(page, "Download as CSV", "link")
    assert "lake" in download.value.path().read_text(encoding="utf-8")
    press(page, "Earlier", "link")
    sees(page, "Nothing was recorded in this week")
    page.route("**/api/journal.csv*", lambda route: route.abort())
    with page.expect_download():  # which fails, where a plain link would show the browser's error
        press(page, "Download as CSV", "link")
    sees(page, "Nothing was recorded in this week")
