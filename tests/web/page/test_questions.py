"""Teaching by questions, as a person does it."""

from playwright.sync_api import expect

from benchmarks.recordings import record
from tests.web.teaching import teaching, unsorted_pictures


def wait_for_picture(page):
    expect(page.locator(".asked img")).to_be_visible()
    page.locator(".asked img").evaluate("picture => picture.decode()")


def test_recordings_are_taught_by_keys_and_taps_with_no_camera(page, shared_data, tmp_path):
    truth = unsorted_pictures(shared_data, tmp_path / "in")
    (tmp_path / "in/<b>broken.jpg").write_text("no picture")
    caption = page.locator(".asked small")

    def on_show():
        wait_for_picture(page)
        return caption.inner_text().split(" · ")[-1]

    def answer(how):
        name = on_show()
        how(truth[name])
        expect(caption).not_to_contain_text(name)
        return name

    def by_typing(label):
        page.get_by_label("New class").fill(label)
        page.keyboard.press("Enter")

    def by_key(label):
        keys = [
            text.strip("0123456789") for text in page.locator(".answers button").all_text_contents()
        ]
        page.keyboard.press(str(keys.index(label) + 1))

    with teaching([tmp_path / "in"], tmp_path / "data", preset="scene") as site:
        page.goto(site.page.url)
        expect(page.get_by_role("heading", name="Name these pictures")).to_be_visible()
        expect(page.locator("nav a:visible")).to_contain_text(
            ["Questions", "Teach", "Review", "Move"]
        )
        named = [answer(by_typing) for _ in range(6)]
        expect(page.locator(".answers button")).to_have_count(2)
        expect(page.get_by_role("heading", name="Which is this?")).to_be_visible()

        skipped = answer(lambda _: page.keyboard.press("s"))
        page.get_by_role("button", name="Undo").click()
        expect(caption).to_contain_text(skipped)
        wrong = answer(lambda label: by_key("empty" if label == "occupied" else "occupied"))
        page.keyboard.press("u")
        expect(caption).to_contain_text(wrong)
        named += [answer(by_key) for _ in range(10)]
        named.append(answer(lambda label: page.get_by_role("button", name=label).click()))

        expect(page.get_by_text("right in its latest guesses")).to_contain_text(" of 11")
        labels = [truth[name] for name in named]
        assert site.recogniser()["teaching"]["examples"] == {c: labels.count(c) for c in labels}
        page.get_by_text("1 file could not be read").click()
        expect(page.get_by_text("<b>broken.jpg")).to_be_visible()
        page.get_by_role("button", name="Train").click()
        expect(page.get_by_role("link", name="Download the model")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_running_service_asks_about_an_uploaded_clip(page, site, shared_data, tmp_path):
    pictures = sorted((shared_data / "footage/parking/test").glob("*/*.jpg"))[::60]
    clip = record(tmp_path / "clip.mp4", [(picture, 3) for picture in pictures])
    site.create(classes=["empty", "occupied"], bands="rgb")
    page.goto(f"{site.page.url}#review")
    page.get_by_role("link", name="Answer questions").click()
    expect(page.locator("nav a[aria-current]")).to_contain_text("Review")
    page.locator("input[type=file]").set_input_files(clip)
    expect(page.get_by_text("pictures added to the inbox")).to_be_visible()
    wait_for_picture(page)
    page.get_by_role("button", name="occupied").click()
    expect(page.get_by_text("1 answer")).to_be_visible()
    assert site.recogniser()["teaching"]["examples"] == {"empty": 0, "occupied": 1}
