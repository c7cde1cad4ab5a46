"""A help desk's day in real Chromium: behind nginx, on three nodes, and with mail that changes meanwhile."""

import csv
import io
import signal
import time
from contextlib import closing
from datetime import datetime

from selenium.webdriver.common.keys import Keys

from harness.browser import PHONE, Browser
from harness.config import hold_all, paced, store, table
from harness.console import Console, send, wait_for_held
from harness.fleet import Fleet
from harness.message import compose
from harness.nginx import Nginx
from harness.port import Port
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import totp

KEY = f"user:{ALICE}"
CAROL = "carol@example.com"
PASSED = table("history", passed=True)


def test_behind_nginx_a_password_is_changed_and_a_second_factor_added(site: Site, browser: Browser) -> None:
    new = "correct horse battery"
    with closing(Port()) as port, closing(Nginx(site.folder / "nginx", port)) as nginx:
        console = Console(site, browser, port, proxy=True, path="/mailweir")
        console.address = f"https://{nginx.port.address}/mailweir/"
        console.start(hold_all())
        old = console.sign_in("operator", at="account")
        browser.click("Change the password")
        for label, typed in (("Present password", old), ("New password", new), ("again", new + Keys.ENTER)):
            browser.fill(label, typed)
        browser.see("Your password is changed")
        browser.click("Add a second factor")
        browser.fill("Present password", new + Keys.ENTER)
        key = browser.find("code").text
        browser.fill("The code that the app shows", totp(key) + Keys.ENTER)
        browser.see("Remove the second factor")

        browser.click("Sign out")
        browser.fill("Name", "operator")
        browser.fill("Password", new + Keys.ENTER)
        browser.find("[role=alert]", "needs the code")
        browser.fill("Code", totp(key, 30) + Keys.ENTER)
        send(site, ["Through the proxy"])
        browser.click("Queue")
        browser.click("Through the proxy")
        browser.click("Release")
        browser.click("Release 1 message")
        assert len(site.delivered(1)) == 1
        console.check_and_leave()


def test_one_console_ends_an_incident_on_three_nodes(redis: Redis, browser: Browser) -> None:
    with closing(Fleet(None)) as fleet, closing(Port()) as port:
        first, _, third = fleet.nodes
        console = Console(fleet.sites[0], browser, port)
        fleet.start_apart(console.section, store(redis.url), PASSED, paced(per="user", count=3, freeze_after=3))
        first.start("web")
        for number, site in enumerate(fleet.sites * 4):
            site.send(to=[f"victim{number}@example.net"], content=compose("Prize"), login="alice")
        first.wait_for_queue(*["frozen"] * 9)
        console.sign_in("operator", at=f"incident?key={KEY}")
        browser.see("Frozen mail: 9 messages")
        browser.see("3 copies have left")
        browser.click("Export CSV")
        rows = csv.DictReader(io.StringIO(browser.download("mailweir-recipients.csv").removeprefix("\ufeff")))
        assert sorted(row["recipient"] for row in rows) == [f"victim{number}@example.net" for number in range(3)]

        browser.click("Delete the rest")
        browser.see("Delete 9 messages?")
        third.stop("milter")
        browser.click("Delete 9 messages")
        browser.see("Deleted 6 of 9 messages")
        browser.see("mx3.example.org")
        browser.click("Close")
        browser.click("Thaw")
        browser.see("mx3.example.org")
        browser.click("Thaw")
        browser.find("[role=alert]", "has not been thawed")
        browser.click("Cancel")
        browser.click("Overview")
        browser.see("mailweir is degraded")

        third.start("milter")
        first.wait_for_queue(*["frozen"] * 3)
        console.go(f"incident?key={KEY}")
        browser.click("Delete the rest")
        browser.click("Delete 3 messages")
        browser.click("Close")
        browser.click("Thaw")
        browser.see("None of its mail is frozen")
        browser.click("Thaw")
        browser.see("This key is not frozen")
        assert first.queue() == [] and fleet.subjects() == []
        console.check_and_leave()


def test_the_time_shown_for_the_nth_message_is_when_it_leaves(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", count=2, period="3s"))
    console.sign_in("viewer")
    send(site, [f"Note {number}" for number in range(10)])
    [last] = wait_until(lambda: site.mailweir.json("queue", "list", "--subject", "Note 9"), "the last to be held")
    console.go(f"message?id={last['id']}")
    notice = browser.find(".notice", " in line")
    shown = datetime.fromisoformat(notice.find_elements("css selector", "time")[-1].get_attribute("datetime"))
    left = next(mail.arrived for mail in site.delivered(10) if mail.subject == "Note 9")
    # It would be 9 s early if it were the time at which the key next has room.
    assert abs(shown.timestamp() - (time.time() - time.monotonic() + left)) < 3


def test_a_deletion_is_undone_and_the_audit_leads_to_its_mail(site: Site, console: Console, browser: Browser) -> None:
    console.start(hold_all())
    send(site, ["5* hotel", "50 hotels", "Other"])
    wait_for_held(site, 3)
    console.sign_in("operator", at="queue")
    browser.wait_for_count("tbody tr", 3)
    browser.fill("Subject", "5* hotel")
    browser.see("not yet filtered")
    assert "Delete" not in browser.texts("button:enabled")
    browser.click("Export CSV")
    assert len(browser.download("mailweir-queue.csv").splitlines()) == 2
    browser.reload()

    browser.wait_for_count("tbody tr", 3)
    browser.click("Delete")
    browser.see("It can be restored for 1 day")
    browser.click("Delete 3 messages")
    browser.click("Undo")
    browser.see("Restored 3 messages")
    browser.click("Close")
    site.mailweir.wait_for_queue(*["manual"] * 3)
    browser.click("Audit")
    browser.click("See the mail", row="queue delete")
    assert all("deleted" in row for row in browser.wait_for_count("tbody tr", 3))


def test_a_message_page_has_each_fate_and_the_words_of_html(site: Site, console: Console, browser: Browser) -> None:
    console.start(hold_all())
    site.send(to=[BOB, CAROL, "dan@example.com"], content=compose(
        "Account", headers=b"Content-Type: text/html\r\n", body=b'<a href="http://evil.example/">Your bank</a>\r\n'))
    [mail] = site.mailweir.wait_for_queue("manual")
    site.mailweir.output("queue", "release", "--recipient", BOB, "--yes")
    site.mailweir.output("queue", "delete", "--recipient", CAROL, "--yes")
    site.mailweir.wait_for_recipients("dan@example.com")
    console.sign_in("admin", at=f"message?id={mail['id']}")
    for recipient, fate in ((BOB, "sent"), (CAROL, "deleted"), ("dan@example.com", "held")):
        assert fate in browser.find("tbody tr", recipient).text
    browser.click("Show the text")
    assert "http://evil.example/" in browser.find("pre", "Your bank").text
    assert browser.evaluate("document.querySelectorAll('a[href*=evil]').length") == 0


def test_the_incident_page_keeps_its_place_on_a_phone(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", count=100))
    site.mailweir.output("freeze", KEY)
    send(site, [f"Topic {letter}" for letter in "ABCDEFGH"])
    wait_for_held(site, 8)
    browser.emulate(PHONE)
    console.sign_in("operator", at=f"incident?key={KEY}")
    before = [row.split("\n")[0] for row in browser.wait_for_count("tbody tr", 8)]
    browser.click("Release", row=before[4])
    browser.see("Release 1 message?")
    top = browser.evaluate("scrollY")
    browser.press(Keys.TAB, Keys.ENTER)
    browser.see("Released 1 message")
    browser.press(Keys.ENTER)
    assert [row.split("\n")[0] for row in browser.wait_for_count("tbody tr:has(button)", 7)] == before[:4] + before[5:]
    assert browser.evaluate("scrollY") == top > 0
    assert before[5] in browser.evaluate("document.activeElement.closest('tr').innerText")


def test_back_to_the_queue_keeps_the_ticks_and_another_tab_breaks_nothing(site: Site, console: Console,
                                                                          browser: Browser) -> None:
    console.start(hold_all())
    send(site, ["First", "Second"])
    wait_for_held(site, 2)
    password = console.sign_in("operator", at="queue")
    browser.tick("Second")
    browser.click("First")
    browser.see("Envelope")
    browser.evaluate("history.back()")
    browser.see("1 ticked message")
    # This is all that a sign-in in another tab does to this one: the cookie changes.
    assert browser.evaluate(f"""fetch('api/v1/session', {{method: 'POST',
        headers: {{'Content-Type': 'application/json'}},
        body: JSON.stringify({{name: 'operator', password: '{password}'}})}}).then((answer) => answer.ok)""")
    browser.click("Release")
    browser.click("Release 1 message")
    assert [mail.subject for mail in site.delivered(1)] == ["Second"]


def test_the_overview_says_what_is_down_while_a_link_has_the_focus(site: Site, console: Console,
                                                                   browser: Browser) -> None:
    console.start(hold_all())
    console.sign_in("viewer")
    browser.see("Healthy")
    browser.evaluate("document.querySelector('a.tile').focus()")
    site.mailweir.processes["delayq"].send_signal(signal.SIGSTOP)
    try:
        browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # in place of the 10 s timer
        assert "delayq" in browser.find(".notice", "mailweir is down").text
    finally:
        site.mailweir.processes["delayq"].send_signal(signal.SIGCONT)
