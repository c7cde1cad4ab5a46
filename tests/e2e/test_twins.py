"""Which listener released mail returns by, and how setup and doctor keep the twins in step with the site."""

import re
from contextlib import closing
from typing import Iterator

import pytest

from harness.client import Client
from harness.config import hold_all, paced, relay
from harness.message import compose
from harness.mta import OUTSIDER
from harness.sink import Sink
from harness.site import ALICE, BOB
from harness.wait import wait_until
from sites.content_filter import STAMP
from sites.layout import LOGIN, Layout
from sites.parts import CAROL, DAVE, access, checks, filters, inbound, local, main, scan, submission, submitted
from sites.trial import Trial, running

FILTERED = filters("virus") + submission(content_filter=scan("virus"))


@pytest.fixture
def trial() -> Iterator[Trial]:
    with running(FILTERED) as trial:
        trial.set_up()
        yield trial


def twin_of(trial: Trial, way_in: str = "submission") -> str:
    return f"mailweir-{trial.port(way_in)}"


def twins_used(trial: Trial) -> list[str | None]:
    return [event.fields.get("twin") for event in trial.site.mailweir.events("release")]


def reload(trial: Trial) -> None:
    trial.rewrite_tables({})


def test_mail_from_several_ways_in_shares_the_connections_and_each_takes_its_own_twin(trial: Trial) -> None:
    mailweir = trial.site.mailweir
    mailweir.reload(hold_all())
    for _ in range(6):
        for mail in (submitted(), inbound(), local()):
            assert trial.send(mail) == 250
    held = mailweir.wait_for_queue(*["manual"] * 18)
    services = {entry["id"]: mailweir.json("queue", "show", entry["id"])[0]["service"] for entry in held}
    assert set(services.values()) == {str(trial.port("submission")), str(trial.port("smtp")), "pickup"}
    mailweir.output("queue", "release", "--all", "--yes")
    assert len(trial.site.delivered(18)) == 18
    assert {event["id"]: event["twin"] for event in mailweir.wait_for_events("release", 18)} == {
        id: f"mailweir-{service}" for id, service in services.items()}
    [status] = mailweir.json("status")[0]["relays"]
    assert status["connections"]["idle"] <= status["connections"]["max"]


def test_a_postfix_that_lacks_the_twin_takes_the_mail_by_the_plain_listener(trial: Trial) -> None:
    trial.hold(submitted())
    trial.admin.postconf("-MX", f"{twin_of(trial)}/unix")  # Its socket stays behind.
    reload(trial)
    trial.release()
    assert len(trial.site.delivered(1)) == 1
    assert twins_used(trial) == [None]
    assert [event["twin"] for event in trial.site.mailweir.events("no_twin")] == [twin_of(trial)]


def test_mail_that_was_held_before_there_were_twins_takes_the_plain_listener(trial: Trial) -> None:
    trial.admin.postconf("-X", "milter_macro_defaults")
    reload(trial)
    trial.hold(submitted())
    trial.set_up()
    trial.release()
    assert len(trial.site.delivered(1)) == 1
    assert twins_used(trial) == [None] and not trial.site.mailweir.events("no_twin")


def test_a_twin_that_fails_is_not_bypassed(trial: Trial) -> None:
    mailweir = trial.site.mailweir
    trial.hold(submitted())
    trial.admin.postconf("-P", f"{twin_of(trial)}/unix/smtpd_delay_reject=no",
                         f"{twin_of(trial)}/unix/smtpd_client_restrictions=reject")
    reload(trial)
    mailweir.output("queue", "release", "--all", "--yes")
    mailweir.wait_for_queue("retrying")
    assert trial.site.delivered() == []
    assert [problem["check"] for problem in trial.problems()] == ["twin"]

    trial.set_up()
    mailweir.output("queue", "flush")
    assert len(trial.site.delivered(1)) == 1
    wait_until(lambda: twins_used(trial) == [twin_of(trial)], "the release to be logged")


def test_a_restart_of_postfix_in_the_middle_of_a_release_loses_nothing_and_skips_no_filter(trial: Trial) -> None:
    mailweir = trial.site.mailweir
    mailweir.reload(hold_all())
    subjects = {str(number) for number in range(60)}
    with Client(trial.port("submission"), login=LOGIN, source=OUTSIDER, tls="starttls") as client:
        assert {client.send(ALICE, [BOB], compose(subject)).code for subject in subjects} == {250}
    mailweir.wait_for_queue(*["manual"] * len(subjects))
    mailweir.output("queue", "release", "--all", "--yes")
    mailweir.wait_for_events("release")
    trial.restart_postfix()

    def all_have_arrived() -> bool:
        mailweir.output("queue", "flush")
        trial.flush_postfix()
        return {mail.subject for mail in trial.site.sink.deliveries} == subjects

    wait_until(all_have_arrived, "every message to arrive")
    assert {mail.message[STAMP] for mail in trial.site.sink.deliveries} == {"virus"}
    assert set(twins_used(trial)) == {twin_of(trial)}


def test_another_relay_is_not_shown_the_client(trial: Trial) -> None:
    with closing(Sink()) as other:
        other.start()
        trial.site.mailweir.reload(relay("other", other.port.address), hold_all(0, relay="other"))
        trial.send(submitted())
        [mail] = other.wait_for(1)
    assert len(mail.message.get_all("Received", [])) == 1
    assert OUTSIDER.encode() not in mail.content and b"client.example.org" not in mail.content


def test_a_clients_words_stay_in_their_place_in_the_received_header(trial: Trial) -> None:
    trial.hold(inbound(to=['"a (mailweir-twin) with; b"@example.org']))
    trial.release()
    [mail] = trial.site.delivered(1)
    [received] = mail.message.get_all("Received", [])
    assert OUTSIDER in received and received.endswith("(held by mailweir)")


def test_free_recipients_that_go_by_the_sidecar_are_counted_once_and_wait_for_no_limit(trial: Trial) -> None:
    mailweir = trial.site.mailweir
    mailweir.reload(paced(per="recipient", count=1))
    trial.send(local(to=[DAVE]))
    trial.site.delivered(1)
    trial.send(local(to=[DAVE, BOB]))
    assert [mail.recipients for mail in trial.site.delivered(2)] == [[DAVE], [BOB]]
    mailweir.wait_for_queue("paced")
    mailweir.wait_for_recipients(DAVE)
    assert [row["used"] for row in mailweir.json("usage", BOB)] == [1]


@pytest.mark.parametrize("edit", [
    ["-P", "SUBMISSION/inet/content_filter="],
    ["-P", "SUBMISSION/inet/smtpd_sender_restrictions=check_sender_access,static:HOLD"],
    ["-e", "header_checks = static:HOLD"],
    ["-e", "always_bcc = archive@example.net"],
    ["-e", "milter_macro_defaults = other=1"],
    ["-e", "strict_smtputf8 = yes"],
    ["-P", "mailweir-SUBMISSION/unix/smtpd_milters=unix:other"],
    ["-X", "mailweir_own_headers"],
    ["-MX", "mailweir-pickup/unix"],
    ["-MX", "mailweir-pickup.cleanup/unix"],
    ["-M", "new/unix=new unix n - n - - smtpd"],
], ids=" ".join)
def test_doctor_finds_a_twin_that_is_out_of_date_and_setup_mends_it(trial: Trial, edit: list[str]) -> None:
    trial.admin.postconf(*(word.replace("SUBMISSION", str(trial.port("submission"))) for word in edit))
    assert {(problem["check"], problem["mend"]) for problem in trial.problems()} == {
        ("twin", "mailweir setup postfix --apply")}
    trial.set_up()
    assert trial.problems() == []


def test_doctor_says_nothing_good_of_twins_that_are_missing_or_skip_a_filter() -> None:
    with running(FILTERED) as trial:
        assert "twin" not in str(trial.findings("ok"))
        trial.set_up()
        trial.admin.postconf("-PX", f"{twin_of(trial)}/unix/content_filter")
        assert not re.search("(Held|Released) mail", str(trial.findings("ok")))


def test_doctor_finds_a_twin_that_postfix_has_not_started(trial: Trial) -> None:
    (trial.admin.queue / "public/mailweir-pickup").unlink()
    [problem] = trial.problems()
    assert "mailweir-pickup/unix cannot take released mail" in problem["detail"]


@pytest.mark.parametrize("layout, is_problem", [
    (main(), False), (access("sender", "sender", f"{ALICE} HOLD"), True), (checks("header_checks", "/x/ HOLD"), True)])
def test_a_site_without_twins_has_a_problem_only_if_they_would_have_work(layout: Layout, is_problem: bool) -> None:
    with running(layout) as trial:
        trial.set_up()
        milter = trial.admin.postconf("-h", "smtpd_milters")
        trial.admin.setup("--undo")
        trial.admin.postconf("-e", f"smtpd_milters = {milter}", f"non_smtpd_milters = {milter}")
        trial.admin.postconf("-M", "mailweir/unix=mailweir unix n - n - - smtpd -o smtpd_milters=")
        reload(trial)
        assert {problem["check"] for problem in trial.problems()} == ({"twin"} if is_problem else set())


def test_the_twin_of_a_service_that_is_gone_stays_while_mail_is_held(trial: Trial) -> None:
    trial.hold(submitted())
    trial.admin.postconf("-MX", f"{trial.port('submission')}/inet")
    assert "stays while mail is held" in trial.admin.setup("--apply")
    trial.release()
    assert twins_used(trial) == [twin_of(trial)]
    trial.set_up()
    assert twin_of(trial) not in trial.admin.settings()


def test_undo_all_leaves_nothing_though_mail_is_held() -> None:
    layout = FILTERED + main(milter_macro_defaults="auth_type=TLS") + access("recipient", "recipient", "")
    with running(layout) as trial:
        before = trial.admin.settings()
        trial.set_up()
        trial.hold(inbound(to=[CAROL]))
        trial.admin.setup("--undo")
        assert twin_of(trial) in trial.admin.settings()
        trial.admin.setup("--undo", "--all")
        assert trial.admin.settings() == before
        assert list(trial.admin.queue.glob("public/mailweir*")) == []
