"""What a person does on the page."""

from playwright.sync_api import expect

from tests.web.running import eventually


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def visit(page, tab):
    link = page.get_by_role("navigation").get_by_role("link", name=tab)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")  # the old view stays for a moment


def choose_files(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def made_up_file(name, content=b"not a picture"):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def double_tap(control):
    """Two touches of one spot, sent by the page itself so that no load can spread them apart."""
    control.evaluate(
        """(control) => {
          const { x, y, width, height } = control.getBoundingClientRect();
          const [clientX, clientY] = [x + width / 2, y + height / 2];
          const touch = { clientX, clientY, pointerType: "touch", detail: 1, bubbles: true };
          const types = ["pointerdown", "click", "pointerdown", "click"];
          for (const event of types.map((type) => new PointerEvent(type, touch)))
            document.elementFromPoint(clientX, clientY).dispatchEvent(event);
        }"""
    )


def sees(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def has_loaded(images):
    """Wait until the browser has decoded each of `images`."""
    expect(images.first).to_be_visible()
    for image in images.all():
        expect(image).not_to_have_js_property("naturalWidth", 0)


class SlowLink:
    """Holds back each request whose address matches, until `deliver` is called."""

    def __init__(self, page, pattern):
        self._page, self._pattern, self._held = page, pattern, []
        page.route(pattern, lambda route: self._held.append(route))

    def waits(self):
        """Returns once a request is being held."""
        eventually(lambda: self._page.evaluate("1") and self._held)

    def deliver(self):
        self.waits()
        self._page.unroute(self._pattern)  # which lets those that are held go on
