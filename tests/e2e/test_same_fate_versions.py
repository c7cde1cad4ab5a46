"""What Postfix has gained since 3.7 that bears on a message's fate or on its Received header.

A test is skipped if the Postfix under test is too old for it. CONTRIBUTING.md says how to run a newer one.
"""

import re
from contextlib import closing

import pytest

from harness.client import HELO
from harness.config import hold_all, relay
from harness.mta import OUTSIDER
from harness.postfix import postfix_version
from harness.sink import Sink
from harness.site import ALICE, BOB
from harness.wait import wait_until
from sites.comparison import compare_fates
from sites.layout import LOGIN, Facts, Layout, Mail
from sites.parts import DAVE, SCANNER, checks, filters, inbound, local, main, scan, sends, submission, submitted
from sites.trial import Trial, running

HIDING = submission(smtpd_hide_client_session="yes")
_HIDDEN = Facts(shows_client=False, has=["Received: by mx.example.org (Postfix) id"], lacks=["with ESMTP", "using TLS"])
_EIGHT_BIT = "MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n"
_REQUIRING = submitted(sender=f"<{ALICE}> REQUIRETLS", facts=Facts(senders=[ALICE], has=["Require-TLS-ESMTP: yes"]))

# By the first version that has what they set.
SITES: dict[tuple[int, int], dict[str, Layout]] = {
    (3, 7): {
        "bare newlines and early commands refused":
            main(smtpd_forbid_bare_newline="reject", smtpd_forbid_bare_newline_exclusions="",
                 smtpd_forbid_unauth_pipelining="yes")
            + submission() + sends(submitted(to=[BOB, DAVE], held=[DAVE]), local(body="a\n.\nb\n")),
        "stray CRs replaced": sends(inbound(body="a\rb\r.\rc\n", facts=Facts(has=["a b . c"]))),
        "stray CRs kept": main(cleanup_replace_stray_cr_lf="no") + sends(inbound(body="a\rb\n")),
    },
    (3, 9): {
        "8-bit mail converted on input": main(force_mime_input_conversion="yes") + sends(*(
            way_in(headers=_EIGHT_BIT, body="Köln = Cologne\n", facts=Facts(has=["K=C3=B6ln =3D Cologne"]))
            for way_in in (inbound, local))),
    },
    (3, 10): {
        "submission hides its clients": HIDING + main(smtpd_tls_received_header="yes") + sends(
            submitted(facts=_HIDDEN), submitted(to=[BOB, DAVE], facts=_HIDDEN),
            submitted(to=[BOB, DAVE], held=[DAVE], facts=_HIDDEN), inbound(), local()),
        "all services but one hide their clients": main(smtpd_hide_client_session="YES")
        + submission(smtpd_hide_client_session="no") + sends(submitted(), inbound(facts=_HIDDEN), local()),
        "hidden clients with a filter and header checks": filters("a")
        + submission(smtpd_hide_client_session="yes", content_filter=scan("a"))
        + checks("header_checks", r"/^Received: by \S+ \(Postfix\) id/ REPLACE Received: by hidden")
        + sends(submitted(facts=Facts(shows_client=False, filters=["a"], has=["by hidden"]))),
        # The sink has no TLS, so only the header lets this mail out.
        "TLS-Required": main(smtp_tls_security_level="encrypt") + sends(inbound(headers="TLS-Required: no\n")),
    },
    (3, 11): {
        "REQUIRETLS": main(smtp_requiretls_policy="opportunistic") + submission() + sends(_REQUIRING),
        "headers that end without an empty line": main(non_empty_end_of_header_action="add_header") + SCANNER
        + sends(inbound(headers="no header\n", facts=Facts(has=["MIME-Error:"]))),
    },
}


def since(*version: int) -> pytest.MarkDecorator:
    return pytest.mark.skipif(postfix_version() < version, reason=f"it needs Postfix {version[0]}.{version[1]}")


def released(trial: Trial, mail: Mail) -> bytes:
    trial.hold(mail)
    trial.release()
    [copy] = trial.fate(mail).copies
    return copy.content


def shows_client(content: bytes) -> bool:
    return any(text.encode() in content for text in (OUTSIDER, HELO, LOGIN))


def go_back_to_the_macro_of_an_older_postfix(trial: Trial) -> None:
    trial.admin.postconf("-e", re.sub(r";version=.*", "}", trial.admin.postconf("mailweir_macro")))
    trial.rewrite_tables({})


@pytest.mark.parametrize("layout", [pytest.param(layout, id=name.replace(" ", "_"), marks=since(*version))
                                    for version, sites in SITES.items() for name, layout in sites.items()])
def test_held_mail_has_the_fate_of_direct_mail(layout: Layout) -> None:
    with running(layout) as trial:
        compare_fates(trial, layout)


@pytest.mark.skipif(postfix_version() >= (3, 10), reason="it needs an older Postfix")
def test_a_postfix_that_cannot_hide_clients_hides_none() -> None:
    with running(HIDING) as trial:
        trial.set_up()
        assert trial.problems() == []
        assert shows_client(released(trial, submitted()))


def test_setup_names_no_parameter_that_this_postfix_lacks(capfd: pytest.CaptureFixture[str]) -> None:
    with running(submission()) as trial:
        trial.set_up()
        assert "mailweir_macro" in trial.admin.postconf("-n")
        assert "undefined parameter" not in capfd.readouterr().err


@since(3, 10)
def test_with_an_old_setup_clients_are_hidden_and_doctor_asks_for_a_new_one() -> None:
    with running(HIDING) as trial:
        trial.set_up()
        go_back_to_the_macro_of_an_older_postfix(trial)
        assert not shows_client(released(trial, submitted()))
        [problem] = trial.problems()
        assert "mailweir_macro" in problem["detail"] and problem["mend"] == "mailweir setup postfix --apply"
        trial.set_up()
        assert trial.problems() == [] and shows_client(released(trial, inbound()))


@since(3, 10)
def test_a_client_stays_hidden_without_its_twin_and_from_another_relay() -> None:
    with running(HIDING) as trial, closing(Sink()) as other:
        trial.set_up()
        trial.admin.postconf("-MX", f"mailweir-{trial.port('submission')}/unix")
        trial.rewrite_tables({})
        assert not shows_client(released(trial, submitted()))
        [problem] = trial.problems()
        assert "smtpd_hide_client_session" in problem["detail"]

        other.extensions.append("XCLIENT NAME ADDR LOGIN")
        other.start()
        trial.site.mailweir.reload(relay("other", other.port.address), hold_all(0, relay="other"))
        trial.send(submitted())
        assert not shows_client(other.wait_for(1)[0].content + " ".join(other.commands).encode().replace(b"+2B", b"+"))


@since(3, 11)
@pytest.mark.parametrize("header", ["yes", "no"])
def test_mail_that_requires_tls_is_not_sent_without_it_after_a_hold(header: str) -> None:
    with running(main(smtp_requiretls_policy="enforce", requiretls_esmtp_header=header) + submission()) as trial:
        trial.set_up()
        trial.hold(_REQUIRING)
        trial.release()
        outcome = wait_until(lambda: re.search(rf"to=<{BOB}>.*status=.*", trial.site.mta.log()), "a delivery attempt")
        assert "status=deferred (Sender requested REQUIRETLS" in outcome[0] and trial.site.sink.deliveries == []


@since(3, 11)
def test_mail_that_requires_tls_keeps_that_request_at_a_relay_on_this_host() -> None:
    with running(main(requiretls_esmtp_header="no") + submission()) as trial, closing(Sink()) as other:
        trial.set_up()
        other.extensions.append("REQUIRETLS")  # Without TLS, the offer means nothing.
        other.start()
        trial.site.mailweir.reload(relay("other", other.port.address), hold_all(0, relay="other"))
        trial.send(_REQUIRING)
        [mail] = other.wait_for(1)
        assert mail.message.get_all("Require-TLS-ESMTP") == ["yes"] and "REQUIRETLS" not in mail.mail_arguments
