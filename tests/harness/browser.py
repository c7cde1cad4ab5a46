"""Headless Chromium, driven as a person would: by what things say, and waiting until they say it."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, TypeVar

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.remote.webelement import WebElement

from .port import LOOPBACK
from .wait import wait_until

T = TypeVar("T")

DESKTOP = (1280, 900)
PHONE = (375, 740)

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
          "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
          f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}"]

# What is visible and matches, within the dialog if one is open. Nothing does while the page is being drawn again. The
# text must not end within a word, or "Delete" would find "Deleted".
_FIND = """
const [selector, text] = arguments;
const isBusy = document.querySelector('main[aria-busy]');
const has = (all) => !text || all.split(text).slice(1).some((rest) => !/^[a-z]{2}/.test(text.at(-1) + rest));
return [...(document.querySelector('dialog[open]') ?? document).querySelectorAll(selector)]
    .filter((element) => !isBusy && element.checkVisibility() && has(element.innerText));
"""


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise RuntimeError(f"no {name} on the PATH: run tools/install-packages test")
    return path


class Browser:
    """One browser can serve many tests, with reset() between them."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="mailweir-browser-", ignore_cleanup_errors=True)
        self._downloads = Path(self._folder.name, "downloads")
        options: Any = Options()  # Selenium has few types.
        options.binary_location = _program("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # It refuses to start otherwise.
        for flag in (*_FLAGS, *as_root, f"--user-data-dir={self._folder.name}/profile"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        options.accept_insecure_certs = True  # The tests sign their own.
        self._driver: Any = WebDriver(service=Service(_program("chromedriver")), options=options)
        self._devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self._downloads))
        self.reset()

    def close(self) -> None:
        self._driver.quit()
        self._folder.cleanup()

    def reset(self) -> None:
        self.open("about:blank")
        self._devtools("Network.clearBrowserCookies")
        self.emulate()
        self.complaints()
        self.requests()

    def emulate(self, size: tuple[int, int] = DESKTOP, *, dark: bool = False, zone: str = "UTC") -> None:
        self._devtools("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1,
                       mobile=False)
        self._devtools("Emulation.setEmulatedMedia",
                       features=[{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])
        self._devtools("Emulation.setTimezoneOverride", timezoneId=zone)

    def open(self, url: str) -> None:
        self._driver.get(url)

    def reload(self) -> None:
        self._driver.refresh()

    @property
    def url(self) -> str:
        return str(self._driver.current_url)

    def evaluate(self, expression: str) -> Any:
        return self._driver.execute_script(f"return {expression};")

    def texts(self, selector: str) -> list[str]:
        """What each visible match says now."""
        return list(self._driver.execute_script(_FIND.rstrip(";\n") + ".map((element) => element.innerText);",
                                                selector, ""))

    def find(self, selector: str, text: str = "") -> WebElement:
        """Waits for the first visible match that has this text."""
        return self._with(selector, text, lambda element: element)

    def see(self, text: str) -> None:
        self.find("#app, #toast, dialog > form", text)

    def wait_for_count(self, selector: str, count: int) -> list[str]:
        self._wait(lambda: len(self.texts(selector)) == count, f"{count} of {selector}")
        return self.texts(selector)

    def click(self, label: str, *, row: str | None = None) -> None:
        """Clicks a button or a link, perhaps in the table's row that has a text."""
        def in_row(element: WebElement) -> None:
            element.find_element("xpath", f'.//*[self::a or self::button][contains(., "{label}")]').click()

        if row:
            self._with("tbody tr", row, in_row)
        else:
            self._with("a, button:enabled, summary", label, WebElement.click)

    def tick(self, text: str) -> None:
        """Clicks the checkbox of the row or the label that has this text."""
        self._with("tbody tr, label", text, lambda element: element.find_element("css selector", "input").click())

    def fill(self, label: str, value: str) -> None:
        def type_in(element: WebElement) -> None:
            field = element.find_element("css selector", "input, select, textarea")
            if field.tag_name != "select":
                field.clear()
            field.send_keys(value)

        self._with("label", label, type_in)

    def press(self, *keys: str) -> None:
        """Types into whatever has the focus."""
        actions: Any = ActionChains  # It has no types.
        actions(self._driver).send_keys(*keys).perform()

    def focused(self) -> str:
        """The name by which a screen reader calls what has the focus."""
        return str(self._driver.switch_to.active_element.accessible_name)

    def download(self, name: str) -> str:
        """Waits for the file, and takes it."""
        file = self._downloads / name
        wait_until(lambda: file.exists() and not any(self._downloads.glob("*.crdownload")), f"the download of {name}")
        text = file.read_text()
        file.unlink()
        return text

    def screenshot(self) -> bytes:
        return bytes(self._driver.get_screenshot_as_png())

    def complaints(self) -> list[str]:
        """Uncaught errors and breaches of the CSP since the last call. An HTTP error is none."""
        return [entry["message"] for entry in self._driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def requests(self) -> list[str]:
        """The URLs that pages have asked the network for since the last call."""
        events = (json.loads(entry["message"])["message"] for entry in self._driver.get_log("performance"))
        urls = (event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent")
        return [url for url in urls if url.startswith(("http", "ws"))]

    def _devtools(self, command: str, **parameters: object) -> None:
        self._driver.execute_cdp_cmd(command, parameters)

    def _with(self, selector: str, text: str, act: Callable[[WebElement], T]) -> T:
        def attempt() -> list[T]:
            try:
                return [act(element) for element in self._driver.execute_script(_FIND, selector, text)[:1]]
            except StaleElementReferenceException:
                return []  # The page was drawn afresh meanwhile.

        return self._wait(attempt, f"{selector} with {text!r}")[0]

    def _wait(self, condition: Callable[[], T], what: str) -> T:
        try:
            return wait_until(condition, what)
        except TimeoutError as error:
            error.add_note(f"{self.url} shows {self.texts('main, form')} {self.complaints()}")
            raise
