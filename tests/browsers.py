"""One way to use a page in Chromium and in Firefox. Playwright cannot drive a stock Firefox."""

import base64
import shutil
from contextlib import contextmanager

import pytest

from tests.commands import wait_until

PHONE = (390, 720)


class Tab:
    """What both browsers do alike. `press` takes names such as `Escape` and `Control+z`."""

    def read(self, selector, what="innerText"):
        return self.evaluate(f"document.querySelector({selector!r}).{what}")

    def wait_for(self, expression):
        wait_until(lambda: self.evaluate(expression))


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page
        self.open = page.goto
        self.reload = page.reload
        self.back = page.go_back
        self.evaluate = page.evaluate
        self.click = page.click
        self.type = page.keyboard.type
        self.press = page.keyboard.press

    def download(self, folder):
        with self.page.expect_download() as started:
            self.click("#download")
        path = folder / started.value.suggested_filename
        started.value.save_as(path)
        return path

    @contextmanager
    def second_tab(self):
        with self.page.context.new_page() as page:
            yield ChromiumTab(page)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def screenshot(self):
        return self.page.screenshot()


class FirefoxTab(Tab):
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads
        self.open = driver.navigate
        self.reload = driver.refresh
        self.back = driver.go_back

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, text):
        self._keyboard().send_keys(text.replace("\n", _key("Enter"))).perform()

    def press(self, name):
        keys = [_key(key) for key in name.split("+")]
        keyboard = self._keyboard()
        for key in keys:
            keyboard.key_down(key)
        for key in reversed(keys):
            keyboard.key_up(key)
        keyboard.perform()

    def _keyboard(self):
        return self.driver.actions.sequence("key", "keyboard")

    def download(self, folder):
        self.click("#download")
        wait_until(self._has_downloaded)
        (path,) = self.downloads.iterdir()
        return shutil.move(path, folder / path.name)

    def _has_downloaded(self):
        """Firefox makes an empty file first, and puts the finished one in its place."""
        paths = list(self.downloads.iterdir())
        return [path.suffix for path in paths] == [".csv"] and paths[0].stat().st_size

    @contextmanager
    def second_tab(self):
        first = self.driver.current_window_handle
        self.driver.switch_to_window(self.driver.open(type="tab")["handle"])
        try:
            yield self
        finally:
            self.driver.close()
            self.driver.switch_to_window(first)

    def resize(self, width, height):
        self.driver.set_window_rect(width=width, height=height)

    def screenshot(self):
        return base64.b64decode(self.driver.screenshot(full=False))


def _key(name):
    from marionette_driver.keys import Keys

    special = {"ArrowDown": Keys.DOWN, "Backspace": Keys.BACK_SPACE, "Enter": Keys.RETURN}
    return name if len(name) == 1 else special.get(name) or getattr(Keys, name.upper())


@contextmanager
def firefox(folder):
    """Yield a tab of a headless Firefox that cannot look up any host."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not installed; .ci/run installs it")
    from marionette_driver.marionette import Marionette

    downloads = folder / "downloads"
    downloads.mkdir()
    settings = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    driver = Marionette(
        bin=program,
        port=0,
        headless=True,
        prefs=settings,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
    )
    try:
        driver.start_session()
        yield FirefoxTab(driver, downloads)
    finally:
        driver.cleanup()
