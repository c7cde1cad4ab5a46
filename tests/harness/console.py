"""The web console of one site, in a browser."""

from selenium.webdriver.common.keys import Keys

from .browser import Browser
from .config import table
from .message import compose
from .port import Port
from .site import ALICE, BOB, Site
from .wait import wait_until


class Console:
    def __init__(self, site: Site, browser: Browser, port: Port, **web_keys: object) -> None:
        self.address = f"http://{port.address}/"
        self.section = table("web", listen=port.address, **web_keys)
        self._site = site
        self._browser = browser

    def start(self, *sections: str) -> None:
        self._site.start(self.section, *sections)
        self._site.mailweir.start("web")

    def add_account(self, role: str, *options: str) -> str:
        """Its name is its role. Returns its password."""
        return str(self._site.mailweir.json("account", "add", role, "--role", role, *options)[0]["password"])

    def sign_in(self, role: str, *options: str, at: str = "overview") -> str:
        """Adds the account first, and returns its password."""
        password = self.add_account(role, *options)
        self.go(at)
        self._browser.fill("Name", role)
        self._browser.fill("Password", password + Keys.ENTER)
        self._browser.see("Sign out")
        return password

    def go(self, page: str) -> None:
        """Returns when the page that was shown has gone."""
        self._browser.evaluate("window.lastHeading = document.querySelector('h1')")
        self._browser.open(f"{self.address}#/{page}")
        wait_until(lambda: not self._browser.evaluate("window.lastHeading?.isConnected"), f"{page} to be drawn")

    def search(self, text: str) -> None:
        self._browser.press("/", text, Keys.ENTER)

    def check_and_leave(self) -> None:
        """Fails if a script has failed, the CSP has been broken, or another host has been asked."""
        assert self._browser.complaints() == []
        assert [url for url in self._browser.requests() if not url.startswith(self.address)] == []
        self._browser.open("about:blank")


def send(site: Site, subjects: list[str], *, login: str | None = "alice", sender: str = ALICE) -> None:
    with site.connect(login=login) as client:
        for subject in subjects:
            assert client.send(sender, [BOB], compose(subject)).code == 250


def wait_for_held(site: Site, count: int) -> None:
    wait_until(lambda: len(site.mailweir.queue()) == count, f"{count} messages to be held")
