"""The package's life on a server. A boot and an install are slow, so each test tells a whole story."""

import re

import pytest

from harness.client import Client
from harness.config import hold_all, identity, paced, table
from harness.message import compose
from harness.mta import OUTSIDER
from harness.port import IPV6_LOOPBACK
from harness.site import ALICE, BOB
from harness.wait import wait_until

from .container import Container
from .server import (CONFIG, INSTALL, OPENDKIM, POSTFIX_UNIT, SECOND_PORT, SECOND_POSTFIX, UNITS, Server, manual_block,
                     readme_steps)

TCP_MILTER = '[milter]\nsocket = "inet:8894@127.0.0.1"\n'
SECOND_RELAY = '[[relay]]\nname = "second"\naddress = "unix:/var/spool/postfix-second/public/mailweir"\n'


def install_by_the_readme(server: Server) -> None:
    server.install_postfix()
    server.install_opendkim()
    server.host.run(readme_steps())


def completions(host: Container, line: str) -> list[str]:
    return host.run(f"""
        set +e
        . /usr/share/bash-completion/bash_completion
        . /usr/share/bash-completion/completions/mailweir
        COMP_LINE='{line}' COMP_POINT={len(line)} COMP_CWORD={line.count(' ')}
        COMP_WORDS=({' '.join(f"'{word}'" for word in line.split(' '))})
        _mailweir mailweir 2>/dev/null
        echo "${{COMPREPLY[@]}}" """).split()


def freeze_deferred_mail(server: Server, list_holds: str) -> None:
    """The helper's unit lets the MTA's own commands hold, release and delete."""
    host = server.host
    server.sink.rcpt_replies[BOB] = "450 4.7.1 Come back later"
    for subject in ("spam", "genuine"):
        server.send(subject)
    wait_until(lambda: host.run("mailq").count("Come back later") == 2, "the MTA to defer the mail")
    assert "MTA helper" not in host.run(f"mailweir freeze sender:{ALICE}")
    wait_until(lambda: len(server.held()) == len(host.run(list_holds).split()) == 2, "the MTA to hold the mail")
    host.run(f"mailweir queue delete {server.held()[0]}; mailweir thaw sender:{ALICE}")
    wait_until(lambda: not host.run(list_holds), "the holds to end")
    assert host.run("mailq").count(ALICE) == 1
    server.sink.rcpt_replies.clear()


def test_a_freeze_reaches_postfixs_queue(server: Server) -> None:
    install_by_the_readme(server)
    assert server.host.run("stat -c '%U %a' /run/mailweir-mta.socket") == "mailweir 600"
    freeze_deferred_mail(server, "ls /var/spool/postfix/hold")


def test_a_freeze_reaches_mail_that_postfix_has_queued_again(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    server.sink.rcpt_replies[BOB] = "450 4.7.1 Come back later"
    host.run("postconf non_smtpd_milters=; postfix reload")  # as on a content filter's way back
    server.send("spam")
    wait_until(lambda: "Come back later" in host.run("mailq"), "the MTA to defer the mail")
    host.run("postsuper -r ALL; postqueue -f")
    wait_until(lambda: "orig_id=" in host.run("journalctl --facility mail"), "the mail to get a new queue ID")
    host.run(f"mailweir freeze sender:{ALICE}")
    wait_until(lambda: len(server.held()) == len(host.run("ls /var/spool/postfix/hold").split()) == 1, "the hold")


def test_a_freeze_reaches_sendmails_queue(server: Server) -> None:
    server.install_sendmail()
    server.host.run(INSTALL)
    server.wire(manual_block("docs/reference/sendmail.md", "[milter]"))
    server.host.run(manual_block("docs/reference/sendmail.md", "mailweir setup sendmail"))
    server.add_to_sendmail_mc(manual_block("docs/reference/sendmail.md", "include("))
    freeze_deferred_mail(server, "find /var/spool/mqueue -name 'hf*'")


def test_after_the_readme_steps_held_mail_arrives_with_one_valid_signature(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    assert host.run("postconf -hF smtp/inet/chroot") == "y"
    for unit in UNITS:
        assert host.run(f"stat -c %U /proc/{server.pid(unit)}") == "mailweir"
        status = host.run(f"cat /proc/{server.pid(unit)}/status")
        assert "NoNewPrivs:\t1" in status and "CapBnd:\t0000000000000000" in status
    assert host.run("stat -c '%U %G %a' /var/spool/postfix/mailweir/milter") == "mailweir postfix 660"

    server.send("passed")
    [passed] = server.sink.wait_for(1)
    assert "X-Mailweir-Attempt" not in passed.message

    server.hold_all("2s")
    server.send("held")
    host.run("printf 'From: alice@example.org\\nSubject: local\\n\\nHello.\\n' | sendmail bob@example.net")
    released = server.sink.wait_for(3)[1:]
    assert sorted(mail.subject for mail in released) == ["held", "local"]
    for mail in released:
        assert "X-Mailweir-Attempt" in mail.message
        assert server.signatures(mail) == [True]


def test_the_web_unit_stays_off_until_it_is_configured_and_then_serves_held_mail(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    assert host.run("systemctl show --value -p ActiveState mailweir-web") == "inactive"
    server.wire(hold_all() + table("web", listen="127.0.0.1:9726"))
    host.run("apt-get install -qq curl; systemctl start mailweir-web")
    assert host.run(f"stat -c %U /proc/{server.pid('mailweir-web')}") == "mailweir"
    server.send("held")
    [message] = server.held()
    token = host.run("mailweir token add panel --role admin 2>/dev/null")
    curl = f"curl -fsS -H 'Authorization: Bearer {token}' http://127.0.0.1:9726/api/v1"
    assert '"text"' in host.run(f"{curl}/queue/{message}/text")
    host.run(f"{curl}/queue/release --json '{{\"id\": \"{message}\"}}'")
    assert server.sink.wait_for(1)[0].subject == "held"
    assert "panel" in host.run("mailweir audit") and "let_go" in host.run(f"mailweir history {message}")
    assert host.run("find /var/lib/mailweir ! -user mailweir") == ""


def test_the_recipe_locks_a_frozen_account_and_status_tells_if_it_cannot(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    recipe = "docs/recipes/lock-the-account.md"
    host.write("/usr/local/sbin/lock-account", manual_block(recipe, "usermod"))
    host.run("chmod 700 /usr/local/sbin/lock-account; useradd test; useradd alice; chpasswd <<<$'test:a\\nalice:b'")
    host.run(manual_block(recipe, "mailweir-lock.socket"))
    assert "test L " in host.run(manual_block(recipe, "passwd --status"))

    server.wire("[notify]\n" + manual_block(recipe, "on_freeze = ")
                + identity(when={"local": True}, login_from="sender") + paced(per="user", count=1, freeze_backlog=1))
    flood = "for _ in 1 2; do echo Subject: spam | sendmail -f {}@example.org carol@example.net; done"
    host.run(flood.format("alice"))
    wait_until(lambda: "action=on_freeze " in host.run("journalctl -u mailweir-milter"), "the script to run")
    assert host.run("passwd --status alice").startswith("alice L ")
    host.run(flood.format("no-such-account"))
    wait_until(lambda: "on_freeze" in host.attempt("mailweir status").stdout.partition("\n")[0], "status to tell")


def test_the_manuals_steps_work_on_debians_own_submission_services(server: Server) -> None:
    host = server.host
    server.install_postfix()
    server.enable_submission()
    host.run("""
        echo alice@example.org BCC archive@example.net >/etc/postfix/senders
        echo '/^Received:.*with (UTF8|E)SMTPSA/ IGNORE' >/etc/postfix/private
        postmap /etc/postfix/senders
        postconf header_checks=regexp:/etc/postfix/private
        postconf 'mua_sender_restrictions = check_sender_access hash:/etc/postfix/senders'
        postconf -P 'submission/inet/smtpd_sender_restrictions=$mua_sender_restrictions'""")
    before = host.run("postconf -n; postconf -M")
    host.run(INSTALL)
    report = host.run(manual_block("docs/reference/postfix.md", "--test-mail")).splitlines()
    assert "status=sent" in report[-1] and not [line for line in report if line.startswith("warning")]
    assert not host.run("postconf -n 2>&1 >/dev/null")

    server.hold_all("manual")
    with Client(587, login="alice", source=OUTSIDER, tls="starttls") as client:
        assert client.send(ALICE, [BOB], compose("submission")).code == 250
    with Client(465, login="alice", source=IPV6_LOOPBACK, tls="wrapper") as client:
        assert client.send(f"<{ALICE}> SMTPUTF8", ["zoë@example.net"], compose("submissions")).code == 250
    with Client(25, source=IPV6_LOOPBACK) as client:
        assert client.send(ALICE, [BOB], compose("smtp")).code == 250
    wait_until(lambda: len(server.held()) == 3, "the mail to be listed")

    host.run("postconf always_bcc=all@example.net")
    assert "mailweir setup postfix --apply" in host.attempt("mailweir doctor").stdout
    host.run(f"mailweir setup postfix --apply; systemctl restart {POSTFIX_UNIT}; mailweir doctor")
    assert "nothing to change" in host.run("mailweir setup postfix --apply")
    host.run("mailweir queue release --all --yes")
    released = {mail.subject: (sorted(mail.recipients), re.findall(rb"\[(127.0.0.2|IPv6:::1)]", mail.content))
                for mail in server.sink.wait_for(4)[1:]}
    assert released == {"submission": (["all@example.net", "archive@example.net", BOB], []),
                        "submissions": (["all@example.net", "zoë@example.net"], []),
                        "smtp": (["all@example.net", BOB], [b"IPv6:::1"])}

    wait_until(lambda: not server.held(), "the queue to empty")
    host.run("mailweir setup postfix --undo; postconf -X always_bcc")
    assert host.run("postconf -n; postconf -M") == before


def test_held_mail_outlasts_a_reinstall_a_removal_and_a_purge(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    server.hold_all("manual")
    subjects = ["one", "three", "two"]
    for subject in subjects:
        server.send(subject)
    wait_until(lambda: len(server.held()) == len(subjects), "the mail to be listed")
    held = server.held()

    old_pids = {server.pid(unit) for unit in UNITS}
    host.run(f"{INSTALL} --reinstall")
    assert not {server.pid(unit) for unit in UNITS} & {0, *old_pids}
    assert server.held() == held
    host.run("mailweir doctor")

    assert "held mail is kept" in host.run("apt-get remove mailweir")
    assert host.run("postconf -h smtpd_milters") == OPENDKIM
    server.send("without mailweir")
    assert [mail.subject for mail in server.sink.wait_for(1)] == ["without mailweir"]

    assert "held mail is kept" in host.run("apt-get purge mailweir")
    assert not host.path(CONFIG).exists()

    host.run(readme_steps())
    assert server.held() == held
    host.run("mailweir queue release --all --yes")
    wait_until(lambda: not server.held(), "the queue to empty")
    released = server.sink.wait_for(4)[1:]
    assert sorted(mail.subject for mail in released) == subjects
    assert [server.signatures(mail) for mail in released] == [[True]] * 3

    assert "held mail is kept" not in host.run("apt-get purge mailweir")
    assert not host.path("/var/lib/mailweir").exists()
    assert not host.path("/var/spool/postfix/mailweir").exists()


def test_a_config_that_check_refuses_stops_an_upgrades_restart_but_not_the_mail_or_a_removal(server: Server) -> None:
    host = server.host
    install_by_the_readme(server)
    old_pids = {server.pid(unit) for unit in UNITS}
    refused = paced(per="sender", count=1, exempt={"user": ["mysql:/etc/x.cf"]})
    host.write(CONFIG, refused)
    upgrade = host.attempt(f"{INSTALL} --reinstall")
    assert upgrade.returncode != 0 and "NOT restarted" in upgrade.stdout and "is a Postfix table" in upgrade.stdout
    assert {server.pid(unit) for unit in UNITS} == old_pids
    server.send("still flows")
    assert server.sink.wait_for(1)[0].subject == "still flows"

    host.write(CONFIG, paced(per="sender", count=1))
    host.run("dpkg --configure --pending")
    assert not {server.pid(unit) for unit in UNITS} & {0, *old_pids}

    host.write(CONFIG, refused)
    host.run("apt-get remove mailweir")
    assert host.run("postconf -h smtpd_milters") == OPENDKIM


def test_paced_mail_that_a_purge_leaves_without_its_rule_is_told_of_and_the_printed_command_lets_it_go(
        server: Server) -> None:
    host = server.host
    server.install_postfix()
    assert "still held" not in host.run(readme_steps())
    server.wire(paced(per="sender", count=1))
    for subject in ("passed", "paced"):
        server.send(subject)
    wait_until(server.held, "the mail to be listed")
    assert "still held" not in host.run(f"{INSTALL} --reinstall")

    assert "mailweir queue release --stranded" in host.run("apt-get purge mailweir")
    listing, release = re.findall(r"^    (mailweir queue .*?)\r?$", host.run(readme_steps()), re.MULTILINE)
    wait_until(lambda: "manual" in host.run(listing), "the mail to become manual")
    host.run(f"{release} --yes")
    assert [mail.subject for mail in server.sink.wait_for(2)] == ["passed", "paced"]


@pytest.mark.parametrize("wiring, folder, port", [
    ("", "/etc/postfix", 25),
    (TCP_MILTER, "/etc/postfix", 25),
    (TCP_MILTER + SECOND_RELAY, SECOND_POSTFIX, SECOND_PORT),
], ids=["unix", "tcp", "second instance"])
def test_removal_takes_everything_out_of_postfix_while_mail_is_held(
        server: Server, wiring: str, folder: str, port: int) -> None:
    host = server.host
    server.install_postfix()
    if folder == SECOND_POSTFIX:
        server.add_second_postfix()
    host.run(INSTALL)
    server.wire(wiring)
    host.run(f"mailweir setup postfix --apply --mta-config {folder}")
    server.hold_all("manual")
    server.send("held", port)
    wait_until(server.held, "the mail to be listed")

    assert "held mail is kept" in host.run("apt-get remove mailweir")
    settings = host.run(f"postconf -c {folder} -n; postconf -c {folder} -M")
    assert "mailweir" not in settings and "8894" not in settings
    server.send("without mailweir", port)
    assert [mail.subject for mail in server.sink.wait_for(1)] == ["without mailweir"]


def test_the_manuals_steps_work_beside_debians_sendmail(server: Server) -> None:
    host = server.host
    server.install_sendmail()
    host.run(INSTALL)
    assert host.attempt("mailweir doctor").returncode != 0

    server.wire(manual_block("docs/reference/sendmail.md", "[milter]"))
    host.run(manual_block("docs/reference/sendmail.md", "mailweir setup sendmail"))
    include = manual_block("docs/reference/sendmail.md", "include(")
    server.add_to_sendmail_mc(include)
    assert {line.split()[0] for line in host.run("mailweir doctor").splitlines()} == {"ok"}

    server.hold_all("manual")
    server.send("held")
    host.run("printf 'From: alice@example.org\\nSubject: local\\n\\nHello.\\n' | sendmail bob@example.net")
    wait_until(lambda: len(server.held()) == 2, "the mail to be listed")
    # What Sendmail has accepted is not judged again.
    host.run("echo From:alice@example.org REJECT >>/etc/mail/access; makemap hash /etc/mail/access </etc/mail/access")
    with pytest.raises(AssertionError, match="Access denied"):
        server.send("refused")
    host.run("mailweir queue release --all --yes")
    released = server.sink.wait_for(2)
    assert sorted(mail.subject for mail in released) == ["held", "local"]
    assert all("X-Mailweir-Attempt" in mail.message for mail in released)

    assert "Sendmail still names the mailweir milter" in host.run("apt-get remove mailweir")
    host.run("sed -i /^From:alice/d /etc/mail/access")
    server.edit_sendmail_mc(include, "")
    assert "mailweir" not in host.path("/etc/mail/sendmail.cf").read_text()
    server.send("without mailweir")
    assert server.sink.wait_for(3)[2].subject == "without mailweir"


@pytest.mark.parametrize("together", [False, True], ids=["later", "in one run"])
def test_postfix_may_be_installed_after_mailweir(server: Server, together: bool) -> None:
    if together:
        server.install_postfix("./build/mailweir_*.deb")
    else:
        server.host.run(INSTALL)
        server.install_postfix()
    server.host.run("mailweir setup postfix --apply; mailweir doctor")
    server.hold_all("1s")
    server.send("held")
    [mail] = server.sink.wait_for(1)
    assert "X-Mailweir-Attempt" in mail.message


def test_the_package_works_without_postfix(server: Server) -> None:
    host = server.host
    host.run(INSTALL)
    assert not host.path("/usr/sbin/sendmail").exists()
    assert all(server.pid(unit) for unit in UNITS)
    assert "dry run" in host.run("mailweir check").lower()

    assert "queue release" in host.run("man 8 mailweir")
    assert "socket_mode" in host.run("man 5 mailweir.toml")
    assert completions(host, "mailweir qu") == ["queue"]
    assert completions(host, "mailweir queue rel") == ["release"]
    assert completions(host, "mailweir queue release --ol") == ["--older-than"]
    assert completions(host, "mailweir queue release --rule ") == []
    assert completions(host, "mailweir replay /etc/mailweir/") == [CONFIG]
    assert completions(host, "mailweir --config /etc/mailweir/") == [CONFIG]

    host.run("""
        dpkg-statoverride --add mailweir mail 2770 /var/spool/postfix/mailweir
        dpkg-reconfigure mailweir""")
    assert host.run("stat -c '%G %a' /var/spool/postfix/mailweir{,/milter}").splitlines() == ["mail 2770", "mail 660"]

    server.wire(manual_block("docs/reference/sendmail.md", "[milter]"))
    assert host.run("stat -c '%U %a' /run/mailweir{,/milter}").splitlines() == ["mailweir 755", "mailweir 660"]

    crashed = server.pid("mailweir-milter")
    host.run(f"kill -KILL {crashed}")
    wait_until(lambda: server.pid("mailweir-milter") not in (0, crashed), "systemd to restart the milter")
    wait_until(lambda: host.attempt("systemctl is-active mailweir-milter").returncode == 0, "the milter to be ready")

    host.write(CONFIG, "nonsense = 1\n")
    assert host.attempt("systemctl reload mailweir-milter").returncode != 0
    assert host.run("systemctl is-active mailweir-milter") == "active"
    assert host.attempt("systemctl restart mailweir-milter").returncode != 0
    assert host.attempt("systemctl is-active mailweir-milter").stdout == "failed\n"
