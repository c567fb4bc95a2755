"""A real browser on file:// pages. Every page that is opened must stay silent and offline.

The browser is Chromium or, with FACTIONS_BROWSER=firefox, a stock Firefox, which is driven over WebDriver BiDi.
Firefox ESR 153 needs playwright==1.62.0: by 1.66, Playwright sends a command that it lacks.
"""

import os
import shutil

import numpy as np
import pytest
from PIL import ImageColor

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
IS_FIREFOX = os.environ.get("FACTIONS_BROWSER") == "firefox"
needs_emulation = pytest.mark.skipif(
    IS_FIREFOX, reason="Over BiDi, Playwright cannot touch, emulate print or turn scripts off."
)

_PIXELS_OF = """([colour, opaque]) => {
  const canvas = document.querySelector("canvas");
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const found = [];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] < (opaque ? 255 : 40)) continue;
    const matches = colour.every((channel, place) => Math.abs(data[at + place] - channel) <= (opaque ? 0 : 8));
    if (matches) found.push(at / 4);
  }
  return [found.join(), canvas.width];
}"""
_PARTS_OF = """(rows) => rows.map((row) =>
  [...row.children].filter((part) => !part.matches(".swatch")).map((part) => part.textContent.trim()))"""


def _unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _launch(playwright, downloads):
    if IS_FIREFOX:
        program = (
            shutil.which("firefox-esr")
            or shutil.which("firefox")
            or pytest.fail("Firefox is not on the PATH.")
        )
        preferences = {
            "webgl.disabled": True,
            "browser.download.alwaysOpenPanel": False,  # it would take the keyboard
            "browser.download.panel.shown": True,
        }
        return playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            firefox_user_prefs=preferences,
            downloads_path=downloads,
        )
    program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
    if program is None:
        _unavailable("The report's browser tests need chromium on the PATH, or Playwright's own.")
    return playwright.chromium.launch(executable_path=program, args=["--disable-3d-apis"])


class Tabs:
    """A tab for each kind of device, which the tests share, since opening one takes longer than most of them."""

    def __init__(self, browser):
        self.browser, self.pages, self.faults, self.own = browser, {}, [], ("data:", "blob:")

    def _new_page(self, viewport, before, options):
        page = self.browser.new_context(viewport=viewport, **options).new_page()
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda request: request.url.startswith(self.own) or self.faults.append(request.url)
        )
        if before:
            page.add_init_script(before)
        return page

    def visit(self, path, viewport=DESKTOP, before=None, **options):
        options = {"has_touch": viewport is PHONE} | options
        if (key := repr((viewport, before, options))) not in self.pages:
            self.pages[key] = self._new_page(viewport, before, options)
        self.own += (path.as_uri(),)
        # In Firefox, keys press a button only in the window that has the focus.
        self.pages[key].bring_to_front()
        self.pages[key].goto(path.as_uri())
        return self.pages[key]


@pytest.fixture(scope="module")
def tabs(tmp_path_factory):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _unavailable("The report's browser tests need Playwright.")
    with sync_playwright() as playwright:
        downloads = tmp_path_factory.mktemp("downloads")
        browser = _launch(playwright, downloads)
        browser.downloads = downloads
        yield Tabs(browser)
        browser.close()


@pytest.fixture
def visit(tabs):
    tabs.faults.clear()
    yield tabs.visit
    assert tabs.faults == []


def pixels(page, colour, opaque=True):
    """The x and y of each pixel of the network that has this colour, once it is drawn."""
    page.locator("canvas").wait_for()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    found, width = page.evaluate(_PIXELS_OF, [list(ImageColor.getrgb(colour)), opaque])
    return np.column_stack(np.divmod(np.array(found.split(",") if found else [], int), width)[::-1])


def press(page, selector, **options):
    """With a finger on a phone, where the driver has one."""
    (page.tap if page.viewport_size == PHONE and not IS_FIREFOX else page.click)(selector, **options)


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def rows(page, selector):
    """The texts of the parts of each element, such as a table's cells, without any that only holds a colour."""
    return page.eval_on_selector_all(selector, _PARTS_OF)


def show_all(page, within):
    """Press every button for more rows, until none is left."""
    page.eval_on_selector_all(
        f"{within} .more", "(all) => all.forEach((more) => { while (!more.hidden) more.click(); })"
    )


def enter(page, selector, text):
    """By keys, in place of what the box held."""
    page.press(selector, "ControlOrMeta+a")
    page.keyboard.type(text)


def _arrival(page):
    """Firefox does not announce a download that a script made, so its folder is watched."""
    for _ in range(300):
        page.wait_for_timeout(100)
        files = list(page.context.browser.downloads.iterdir())
        if len(files) == 1 and files[0].suffix != ".part" and (content := files[0].read_bytes()):
            files[0].unlink()
            return files[0].name, content
    pytest.fail("Nothing was downloaded.")


def downloaded(page, press):
    if IS_FIREFOX:
        press()
        return _arrival(page)
    with page.expect_download() as started:
        press()
    return started.value.suggested_filename, started.value.path().read_bytes()
