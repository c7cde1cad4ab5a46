"""The web console's main jobs, in real Chromium."""

import csv
import io
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import PHONE, Browser
from harness.config import hold_all, paced, rule, table
from harness.console import Console, send, wait_for_held
from harness.message import compose
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

KEY = f"user:{ALICE}"
CAROL = "carol@example.com"


def test_signing_in_and_out(site: Site, console: Console, browser: Browser) -> None:
    console.start(hold_all())
    password = console.add_account("operator")
    console.go("queue?state=manual")
    browser.fill("Name", "operator")
    browser.fill("Password", "wrong" + Keys.ENTER)
    browser.find("[role=alert]")
    browser.fill("Password", password + Keys.ENTER)
    browser.see("No held mail matches")
    browser.reload()
    browser.click("Sign out")
    browser.see("Password")
    browser.reload()

    browser.fill("Name", "operator")
    browser.fill("Password", password + Keys.ENTER)
    browser.see("Nothing needs you now")
    browser.wait_for_count(".loading", 0)
    site.mailweir.output("account", "remove", "operator")
    console.go("history")
    browser.see("You have been signed out")


def test_why_is_my_mail_late_and_raising_the_limit(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced("hourly", per="user", count=2), rule("trial", per="user", count=1, dry_run=True))
    send(site, [f"Report {number}" for number in range(5)])
    held = site.mailweir.wait_for_queue("paced", "paced", "paced")
    browser.emulate(zone="Asia/Kolkata")
    console.sign_in("operator")
    console.search(ALICE)
    answer = browser.find(".notice", "3 messages are waiting for the rule hourly").text
    assert "has used 2 of 2 messages in 1h" in answer
    due = datetime.fromisoformat(held[0]["due"]).astimezone(ZoneInfo("Asia/Kolkata"))
    # A time on another day has its date too.
    assert re.search(rf"is expected to leave at (\w+ \d+, )?{due:%-I:%M}", answer)

    browser.click("Raise the limit")
    browser.fill("Messages an hour", "plenty" + Keys.ENTER)
    browser.find("[role=alert]")
    browser.fill("Messages an hour", "10" + Keys.ENTER)
    browser.see("The new limit holds until")
    assert len(site.delivered(5)) == 5
    assert [(row["key"], row["limits"]) for row in site.mailweir.json("override", "list")] == [(KEY, {"count": 10})]

    wait_until(lambda: any(event["event"] == "released" for event in site.mailweir.json("history", held[0]["id"])),
               "the release to be in the history")
    console.search(held[0]["queue_id"])
    browser.find("tbody tr", "to the MTA, whose log has the rest: 250")
    browser.click("Limits")
    browser.click("End", row=KEY)
    browser.click("End it")
    browser.see("No limit is raised now")


def test_a_search_takes_what_people_type(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="sender_domain", count=1), rule("roomy", per="sender", count=100))
    send(site, ["First", "Second", "Third"])
    second, third = site.mailweir.wait_for_queue("paced", "paced")
    site.send("news@example.com", [CAROL])
    console.sign_in("operator")
    for text, answer in {"example.org": "2 messages are waiting", "example.net": "2 messages are waiting",
                         "*.net": "2 messages are waiting", "a.b/c": "Nothing is known",
                         "12345": "Nothing is known", f"{third['queue_id'].lower()}:": "Envelope"}.items():
        console.go(f"search?q={text}")
        browser.see(answer)
    console.go("search?q=ABCDEF12345")
    browser.see("Nothing is known")
    assert "Limits of" not in browser.find("main").text

    site.mailweir.output("freeze", "sender:@example.org")
    console.go(f"search?q={ALICE}")
    browser.see("frozen, with all mail of sender:@example.org")
    console.go(f"incident?key=sender:{ALICE}")
    browser.see("under a wider freeze")

    site.mailweir.output("queue", "release", second["id"])
    site.mailweir.output("queue", "delete", third["id"])
    site.mailweir.output("thaw", "sender:@example.org")
    wait_until(lambda: {"released", "deleted"} <= {event["event"] for event in site.mailweir.json("history")},
               "both to be in the history")
    console.go(f"search?q={ALICE}")
    browser.find("tbody tr", "deleted at")
    console.go(f"search?q={site.mailweir.json('history', second['id'])[-1]['reply'].split()[-1]}")
    browser.find("tbody tr", "released at")

    site.mailweir.stop("delayq")
    console.go(f"search?q={ALICE}")
    browser.see("Lately")
    browser.see("This search is not complete")
    assert "No mail is waiting" not in browser.find("main").text


def test_refused_mail_is_explained_and_its_count_reset(site: Site, console: Console, browser: Browser) -> None:
    console.start(rule("cap", per="user", count=1))
    assert [site.send(login="alice").code for _ in range(2)] == [250, 451]
    wait_until(lambda: site.mailweir.json("history", ALICE), "the refusal to be in the history")
    console.sign_in("operator", at="rules")
    browser.fill("Login", ALICE)
    browser.fill("Recipients", BOB + Keys.ENTER)
    browser.see(f"Mail to {BOB} would be refused for now")
    console.go(f"search?q={ALICE}")
    browser.find(".notice", f"Under the rule cap, {KEY} has used 1 of 1 message in 1h")
    browser.click("Reset")
    browser.click("Reset")
    browser.see("The count is reset")
    assert site.send(login="alice").code == 250


def test_an_incident_from_the_overview_to_the_thaw(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", count=1, freeze_after=3))
    send(site, ["First"] + [f"You have won {number} dollars" for number in range(205)] + ["Minutes"] * 2)
    wait_for_held(site, 207)
    console.sign_in("operator")
    browser.click("Open the incident")
    browser.see("It has offered 3 messages past the limit")
    browser.find("tbody tr", "You have won # dollars")

    browser.click("Release", row="Minutes")
    browser.click("Release 2 messages")
    browser.see("Released 2 messages")
    browser.click("Close")
    browser.see("Frozen mail: 205 messages")

    browser.click("Delete the rest")
    browser.see("Delete 205 messages?")
    send(site, ["After the count"])
    wait_until(lambda: site.mailweir.json("queue", "list", "--subject", "After*"), "the late message to be held")
    browser.click("Delete 205 messages")
    browser.see("Deleted 205 messages")
    browser.click("Close")
    assert [mail["subject"] for mail in site.mailweir.wait_for_queue("frozen")] == ["After the count"]

    browser.see("Frozen mail: 1 message")
    browser.click("Thaw")
    browser.see("It still has frozen mail")
    browser.tick("It was stolen")
    browser.click("Thaw")
    browser.see("This key is not frozen")
    assert sorted(mail.subject for mail in site.delivered(4)) == ["After the count", "First", "Minutes", "Minutes"]
    browser.click("Audit")
    assert "operator" in browser.find("tbody tr", "thaw").text


def held_subjects(site: Site) -> list[str]:
    return [mail["subject"] for mail in site.mailweir.queue()]


def test_older_mail_that_is_frozen_during_the_question_is_spared(site: Site, console: Console,
                                                                 browser: Browser) -> None:
    console.start(hold_all("1h"))
    send(site, ["Genuine"] * 2, login=None, sender=CAROL)
    send(site, ["Spam"] * 2)
    site.mailweir.output("freeze", KEY)
    console.sign_in("operator", at="queue?state=frozen")
    browser.wait_for_count("tbody tr", 2)
    browser.click("Delete")
    browser.see("Delete 2 messages?")
    site.mailweir.output("freeze", f"sender:{CAROL}")
    browser.click("Delete 2 messages")
    browser.see("Deleted 2 messages")
    assert held_subjects(site) == ["Genuine"] * 2
    browser.see("More mail has come: 2 messages")


def test_a_page_acts_on_the_mail_that_it_shows(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", when={"known": False}, count=100))
    site.mailweir.output("freeze", KEY)
    console.sign_in("operator")
    for page, shown, label in ((f"incident?key={KEY}", "Frozen mail: 3 messages", "Delete the rest"),
                               (f"incident?key={KEY}&known=true", "None of it is to a known", "Delete the rest"),
                               ("queue?by=client", "1 group", "Delete"), ("queue", "All that match", "Delete")):
        site.mailweir.output("queue", "delete", "--all", "--yes")
        send(site, ["Spam"] * 3)
        console.go(page)
        browser.see(shown)
        send(site, ["Genuine"])
        browser.click(label)
        browser.see("Delete 3 messages?")
        browser.see("More mail has come: 1 message")
        browser.click("Delete 3 messages")
        browser.see("Deleted 3 messages")
        browser.see("More mail has come: 1 message")
        assert held_subjects(site) == ["Genuine"], page


def test_questions_and_results_tell_of_the_other_part_of_a_message(site: Site, console: Console,
                                                                   browser: Browser) -> None:
    console.start(paced(per="user", when={"known": False}, count=100))
    send(site, ["Hello"])
    site.mailweir.output("freeze", KEY)
    site.send(to=[BOB, CAROL], content=compose("Minutes"), login="alice")
    console.sign_in("operator", at=f"incident?key={KEY}&known=true")
    browser.click("Release", row="Minutes")
    browser.see("The mail for 1 other recipient stays as it is")
    browser.click("Release 1 message")
    browser.see("Released 1 message")
    browser.see("This is only a part of 1 message")
    browser.click("Close")

    browser.see("None of it is to a known recipient")
    browser.click("Delete the rest")
    browser.see("This includes the rest of 1 message")
    browser.click("Delete 1 message")
    browser.see("Deleted 1 message")
    browser.see("This includes the rest of 1 message")


def test_a_thaw_is_checked_again_and_enter_does_not_confirm_it(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", count=100))
    site.mailweir.output("freeze", KEY)
    console.sign_in("operator", at=f"incident?key={KEY}")
    browser.click("Thaw")
    browser.see("None of its mail is frozen")
    assert browser.focused() == "Cancel"
    browser.tick("It was stolen")
    browser.press(Keys.ENTER)
    send(site, ["Spam"] * 8)
    browser.click("Thaw")
    browser.find("[role=alert]", "has not been thawed")
    browser.see("It still has frozen mail: 8 messages")
    assert browser.focused() == "Cancel"
    assert len(site.mailweir.json("frozen")) == 1 and len(held_subjects(site)) == 8

    send(site, ["One more"])
    browser.tick("Thaw whatever is frozen")
    browser.click("Thaw")
    browser.see("This key is not frozen")
    assert len(site.delivered(9)) == 9


def test_a_raise_shows_and_gives_way_to_the_permanent_override(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="user", count=1))
    site.mailweir.output("override", "set", "pace", KEY, "count=5")
    site.mailweir.output("override", "set", "pace", KEY, "count=50", "--for", "1h")
    console.sign_in("operator", at="limits")
    browser.find("tbody tr", "and then 5 messages")
    browser.click("End", row=KEY)
    browser.see("goes back to its permanent override")
    browser.click("End it")
    browser.see("is in force again")
    assert [row["limits"] for row in site.mailweir.json("override", "list")] == [{"count": 5}]


def test_the_queue_has_filters_in_the_url_pages_and_csv(site: Site, console: Console, browser: Browser) -> None:
    console.start(hold_all())
    send(site, [f"Note {number}" for number in range(55)])
    send(site, ["=1+1", "[list] Hello", "Tidy"], login=None, sender=CAROL)
    wait_for_held(site, 58)
    console.sign_in("operator", at="queue")
    browser.wait_for_count("tbody tr", 50)
    browser.click("Show more")
    assert len(set(browser.wait_for_count("tbody tr", 58))) == 58

    browser.fill("Sender", "@example.com" + Keys.ENTER)
    browser.wait_for_count("tbody tr", 3)
    assert browser.url.endswith("#/queue?sender=%40example.com")
    browser.reload()
    browser.wait_for_count("tbody tr", 3)
    browser.click("Export CSV")
    rows = csv.DictReader(io.StringIO(browser.download("mailweir-queue.csv").removeprefix("\ufeff")))
    assert [row["subject"] for row in rows] == ["'=1+1", "[list] Hello", "Tidy"]

    browser.tick("Tidy")
    browser.click("Delete")
    browser.click("Delete 1 message")
    browser.click("Close")
    browser.wait_for_count("tbody tr", 2)
    browser.fill("Subject", "[LIST]" + Keys.ENTER)
    assert "[list] Hello" in browser.wait_for_count("tbody tr", 1)[0]
    assert len(site.mailweir.queue()) == 57


def test_many_ticked_messages_are_deleted_though_some_have_gone(site: Site, console: Console, browser: Browser) -> None:
    console.start(hold_all())
    send(site, [f"Note {number}" for number in range(205)])
    wait_for_held(site, 205)
    console.sign_in("operator", at="queue")
    for rows in range(50, 205, 50):
        browser.wait_for_count("tbody tr", rows)
        browser.click("Show more")
    browser.wait_for_count("tbody tr", 205)
    browser.evaluate("[...document.querySelectorAll('tbody input')].slice(1).forEach((box) => box.click())")
    site.mailweir.output("queue", "delete", "--subject", "Note 7", "--yes")
    browser.click("Delete")
    browser.see("Delete 203 messages?")
    site.mailweir.output("queue", "delete", "--subject", "Note 8", "--yes")
    browser.click("Delete 203 messages")
    browser.see("Deleted 202 of 203 messages")
    assert [mail["subject"] for mail in site.mailweir.queue()] == ["Note 0"]


def test_a_senders_markup_stays_text(site: Site, console: Console, browser: Browser) -> None:
    markup = f'<img src="{console.address}bait" onerror="document.title=1"><script>document.title=1</script>'
    body = (f"--cut\r\nContent-Type: text/plain\r\n\r\nPlain {markup}\r\n"
            f"--cut\r\nContent-Type: text/html\r\n\r\n<b>Rich</b>{markup}\r\n--cut--\r\n")
    console.start(hold_all())
    site.send('"<i>x</i>"@example.org', content=compose(
        f"{markup} =?utf-8?q?=E2=80=AEfdp.exe?=", body=body.encode(),
        headers=b"MIME-Version: 1.0\r\nContent-Type: multipart/alternative; boundary=cut\r\n"))
    [mail] = site.mailweir.wait_for_queue("manual")
    console.sign_in("admin")
    for page in ("queue", "queue?by=subject", "history", f"message?id={mail['id']}"):
        console.go(page)
        browser.see(f"{markup} \ufffdfdp.exe")
        assert browser.evaluate("document.querySelectorAll('main :is(img, script, i)').length") == 0

    browser.find("pre", "Content-Type: multipart/alternative")
    asked = browser.requests()
    assert not any(url.endswith("/text") for url in asked)
    browser.click("Show the text")
    browser.find("pre", f"Plain {markup}")
    assert "Rich" not in browser.find("main").text
    assert browser.evaluate("document.querySelectorAll('main :is(img, script, b, iframe)').length") == 0
    assert all(url.startswith(console.address) and "bait" not in url for url in asked + browser.requests())


def test_a_scoped_viewer_sees_one_domain_and_no_actions(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="sender", count=1))
    send(site, ["Theirs"] * 2)
    send(site, ["Ours"] * 2, login=None, sender=CAROL)
    for sender in (ALICE, CAROL):
        site.mailweir.output("freeze", f"sender:{sender}")
    _, ours = site.mailweir.wait_for_queue("frozen", "frozen")
    console.sign_in("viewer", "--domain", "example.com", at="audit")
    for page, text in {"overview": f"sender:{CAROL} is frozen", "queue": "Ours", "incidents": CAROL, "limits": CAROL,
                       f"incident?key=sender:{CAROL}": "Ours", f"message?id={ours['id']}": "Envelope",
                       f"search?q={CAROL}": "is frozen", "history": "Ours", "rules": "Explain"}.items():
        console.go(page)
        browser.see(text)
        browser.wait_for_count(".loading", 0)
        assert not any(word in browser.find("main").text for word in (ALICE, "Theirs", "Headers")), page
        assert set(browser.texts("main button")) <= {"Filter", "Export CSV", "Explain"}, page
        assert browser.texts("[role=alert]") == [], page
    console.go(f"incident?key=sender:{ALICE}")
    browser.find("[role=alert]", "Ask the postmaster")


def test_a_queue_id_is_found_without_the_history(site: Site, console: Console, browser: Browser) -> None:
    console.start(table("history", enabled=False), hold_all())
    send(site, ["Taken in elsewhere"])
    [mail] = site.mailweir.wait_for_queue("manual")
    console.sign_in("viewer")
    console.go(f"search?q={mail['queue_id']}")
    browser.see("Envelope")
    browser.see("Taken in elsewhere")


def test_the_keyboard_is_enough(site: Site, console: Console, browser: Browser) -> None:
    def tab_to(name: str) -> None:
        for _ in range(30):
            browser.press(Keys.TAB)
            if browser.focused() == name:
                return
        pytest.fail(f"Tab does not reach {name}")

    console.start(hold_all())
    send(site, ["By keyboard"])
    [mail] = site.mailweir.wait_for_queue("manual")
    password = console.add_account("operator")
    console.go("overview")
    browser.see("Password")
    browser.press("operator", Keys.TAB, password, Keys.ENTER)
    browser.see("1 message to release or delete")
    console.search(mail["id"])
    browser.see("Envelope")
    assert browser.focused() == "By keyboard"

    tab_to("Delete")
    browser.press(Keys.ENTER)
    browser.see("Delete 1 message?")
    assert browser.focused() == "Cancel"
    browser.press(Keys.ESCAPE)
    wait_until(lambda: browser.focused() == "Delete", "the focus to come back")
    tab_to("Release")
    browser.press(Keys.ENTER)
    browser.see("Release 1 message?")
    browser.press(Keys.TAB, Keys.ENTER)
    assert [mail.subject for mail in site.delivered(1)] == ["By keyboard"]


def test_pages_fit_a_phone_and_say_when_a_process_is_down(site: Site, console: Console, browser: Browser) -> None:
    console.start(paced(per="sender", count=1))
    sender = "x" * 60 + "@example.org"
    send(site, ["W" * 200] * 2, sender=sender)
    site.mailweir.output("freeze", f"sender:{sender}")
    [mail] = site.mailweir.wait_for_queue("frozen")
    browser.emulate(PHONE, dark=True)
    console.sign_in("admin", at="audit")
    for page in ("overview", "queue", "incidents", f"incident?key=sender:{sender}", f"message?id={mail['id']}",
                 f"search?q={sender}", "limits", "rules", "history", "audit"):
        console.go(page)
        browser.wait_for_count(".loading", 0)
        assert browser.evaluate("document.documentElement.scrollWidth") <= PHONE[0], page

    site.mailweir.stop("milter")
    console.go(f"search?q={sender}")
    browser.see("mailweir is down")
    site.mailweir.stop("delayq")
    console.go("overview")
    browser.see("mailweir is down")
    console.go("queue")
    browser.find("[role=alert]", "mailweir doctor")
    site.mailweir.start("delayq")
    browser.click("Try again")
    browser.wait_for_count("tbody tr", 1)


def test_an_operator_approves_a_frozen_key(site: Site, browser: Browser, console: Console) -> None:
    console.start(paced(per="user", count=1, freeze_backlog=2))
    for _ in range(3):
        site.send(login="alice")
    site.mailweir.wait_for_queue("frozen", "frozen")
    console.sign_in("operator", at=f"incident?key={KEY}")
    browser.click("Approve all as genuine")
    browser.see("It has 2 messages in the queue.")
    browser.click("Approve")
    assert len(site.delivered(3)) == 3 and site.mailweir.json("frozen") == []


def test_the_report_shows_what_a_dry_run_has_found(site: Site, browser: Browser, console: Console) -> None:
    console.start(paced("trial", per="user", count=1, dry_run=True))
    for _ in range(3):
        site.send(login="alice")
    console.sign_in("viewer", at="report")
    browser.find("li", KEY)
    browser.see("It would have delayed 2 messages")


def test_mail_under_no_rule_is_shown_with_its_source(site: Site, browser: Browser, console: Console) -> None:
    console.start(paced(per="user", count=9))
    site.send(to=[f"r{number}@example.net" for number in range(20)])
    console.sign_in("viewer")
    browser.see("20 of 20 outbound recipients (100%) in the last day")
    browser.click("See its sources")
    browser.see(f"127.0.0.1 on port {site.mta.port.number}, without a login")
