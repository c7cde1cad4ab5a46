"""doctor names each setting of Postfix whose effect a hold cannot keep, with its line."""

import socket
import struct
import threading
from contextlib import closing

import pytest

from harness.config import hold_all, paced, rule
from harness.mailweir import Json
from harness.site import ALICE
from sites.content_checks import spam
from sites.layout import Layout
from sites.parts import SCANNER, access, checks, filters, inbound, main, scan, submission
from sites.trial import Trial, running

SPLITTING = paced(per="recipient_domain", count=1)
PIPE = "spam unix - n n - - pipe user=nobody argv=/usr/bin/spamc -e /usr/sbin/sendmail"
BEFORE_TABLE = main(smtpd_sender_restrictions="permit_dnswl_client list.test")
DISCARDING = access("sender", "sender", f"{ALICE} DISCARD")

# The site, the finding's status and check, and what it must name.
LIMITS = {
    "policy_server": (main(smtpd_data_restrictions="check_policy_service inet:127.0.0.1:@policy@"),
                      "warning", "tables", "smtpd_data_restrictions (main.cf line"),
    "client_certificates": (access("client", "ccert", "AB:CD HOLD"), "warning", "tables", "check_ccert_access"),
    "dns_permit": (BEFORE_TABLE + DISCARDING, "problem", "tables", "permit_dnswl_client list.test"),
    "dns_permit_in_a_class": (
        main(smtpd_restriction_classes="known", known="permit_dnswl_client list.test",
             smtpd_sender_restrictions="known") + DISCARDING, "problem", "tables", "permit_dnswl_client list.test"),
    "tls_permit_in_a_table": (access("sender", "client", "127 reject_non_fqdn_sender, permit_tls_clientcerts")
                              + DISCARDING, "problem", "tables", "permit_tls_clientcerts"),
    "dns_permit_before_a_class": (
        BEFORE_TABLE + access("sender", "client", "127 watched")
        + main(smtpd_restriction_classes="watched", watched="check_sender_access static:HOLD"),
        "problem", "tables", "permit_dnswl_client list.test"),
    "pass": (checks("body_checks", "/^trusted/ PASS"), "warning", "bypass", "body_checks line 1"),
    "subject_from_a_milter": (SCANNER + checks("header_checks", "/^Subject: .SPAM/ HOLD"),
                              "warning", "tables", "header_checks line 1"),
    "unreadable_table": (main(milter_header_checks="tcp:127.0.0.1:@table@"), "warning", "tables", "cannot be read"),
    "header_from_a_milter": (SCANNER + checks("header_checks", "# spam\n\n/^X-Spam: yes/ HOLD"),
                             "warning", "tables", "header_checks line 3"),
    "header_from_the_sender": (spam("HOLD"), "warning", "tables", "milter_header_checks line 1"),
    "prepended_header": (checks("header_checks", "/^To:/ PREPEND Tag: 1\n/^Tag: \\/ 2/i HOLD"),
                         "warning", "tables", "header_checks line 2"),
    "uid": (checks("header_checks", "/from userid 33/ HOLD"), "problem", "tables", "header_checks line 1"),
    "redirect": (access("sender", "sender", f"{ALICE} REDIRECT x@example.net"), "warning", "tables", "each part"),
    "copy_behind_a_filter": (
        filters("virus") + main(always_bcc="x@example.net")
        + submission(content_filter=scan("virus"), receive_override_options="no_address_mappings"),
        "warning", "tables", "always_bcc (main.cf line"),
    "pipe_filter": (Layout(services={PIPE: {}}) + submission(content_filter="spam:"),
                    "problem", "content_filter", "spam (master.cf line"),
    "qmqpd": (Layout(services={"qmqp unix n - n - - qmqpd": {}}), "warning", "twin", "qmqp/unix (master.cf line"),
    "own_bounces": (main(internal_mail_filter_classes="bounce"), "warning", "twin", "internal_mail_filter_classes"),
    "silent_milter": (main(smtpd_milters="unix:@etc@/absent"), "warning", "envelope", "cannot be asked"),
}

# Near misses of those.
SOUND = {
    "bare": main(),
    "dns_permit_before_a_refusal": BEFORE_TABLE + access("sender", "sender", f"{ALICE} REJECT no HOLD"),
    "milter_header_that_senders_cannot_write": spam("HOLD") + checks("header_checks", "/^X-Spam/ IGNORE"),
    "permit_in_the_text_of_a_refusal": access("sender", "client", "10 REJECT see permit_tls_clientcerts") + DISCARDING,
    "header_that_milters_do_not_add": SCANNER + checks("header_checks", "/^To: boss/ HOLD"),
    "refusal_of_a_milters_header": spam("REJECT"),
    "header_rule_without_milters": checks("header_checks", "/^X-Spam: yes/ HOLD"),
}


def findings(trial: Trial) -> list[Json]:
    return trial.findings("warning", "problem")


@pytest.mark.parametrize("layout, status, check, words", LIMITS.values(), ids=LIMITS)
def test_each_limit_is_found(layout: Layout, status: str, check: str, words: str) -> None:
    with running(layout) as trial:
        trial.set_up()
        trial.site.mailweir.configure(SPLITTING)
        [finding] = findings(trial)
        assert (finding["status"], finding["check"]) == (status, check)
        assert words in finding["detail"] and finding["mend"]


@pytest.mark.parametrize("layout", SOUND.values(), ids=SOUND)
def test_a_sound_site_draws_no_warning(layout: Layout) -> None:
    with running(layout) as trial:
        trial.set_up()
        trial.site.mailweir.configure(SPLITTING)
        assert findings(trial) == []


def test_a_policy_server_that_may_end_a_list_before_a_table_is_named() -> None:
    with running(main(smtpd_sender_restrictions="check_policy_service inet:127.0.0.1:@policy@") + DISCARDING) as trial:
        trial.set_up()
        assert trial.problems() == []
        assert any("let skip check_sender_access" in warning["detail"] for warning in trial.findings("warning"))


def test_a_table_is_read_as_postfix_reads_it() -> None:
    with running(spam("DUNNO")) as trial:
        trial.set_up()
        (trial.admin.folder / "milter_header_checks").write_bytes(
            b"# /a/ DISCARD\r\n\r\nif /^X-/\r\n/ DISCARD / WARN\r\n!|^X-Ham: yes|i\r\n  # why\r\n\tdiscard it\r\nendif")
        [problem] = trial.problems()
        assert "milter_header_checks line 5 says DISCARD" in problem["detail"]


def test_a_refusal_of_a_milters_header_comes_before_the_hold() -> None:
    with running(spam("REJECT")) as trial:
        trial.set_up()
        trial.site.mailweir.reload(hold_all())
        assert trial.send(inbound()) >= 500
        assert trial.site.mailweir.spool_files() == []


def test_the_mends_that_doctor_gives_for_a_discard_and_a_pipe_filter_satisfy_it() -> None:
    with running(spam("FILTER discard:") + Layout(services={PIPE: {}}) + submission(content_filter="spam:")) as trial:
        trial.set_up()
        trial.site.mailweir.configure(rule(per="sender", count=1, exempt={"local": True}))
        assert trial.problems() == []


def test_a_milter_that_wants_to_add_recipients_is_named() -> None:
    def negotiate(server: socket.socket) -> None:
        add_recipient = 0x04  # from libmilter's mfapi.h
        with closing(server.accept()[0]) as connection:
            connection.recv(17)
            connection.sendall(struct.pack("!IcIII", 13, b"O", 6, add_recipient, 0))

    with running(main(smtpd_milters="unix:@etc@/adder")) as trial, socket.socket(socket.AF_UNIX) as server:
        trial.set_up()
        server.bind(str(trial.admin.folder / "adder"))
        server.listen()
        threading.Thread(target=negotiate, args=(server,), daemon=True).start()
        [finding] = findings(trial)
        assert finding["check"] == "envelope" and "adder asks for the right" in finding["detail"]
