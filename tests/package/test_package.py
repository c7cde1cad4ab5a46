"""The package's life on a server. A boot and an install are slow, so each test tells a whole story."""

import pytest

from harness.wait import wait_until

from .container import Container
from .server import CONFIG, INSTALL, OPENDKIM, UNITS, Server, readme_steps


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
    assert completions(host, "mailweir --config /etc/mailweir/") == [CONFIG]

    host.run("""
        dpkg-statoverride --add mailweir mail 2770 /var/spool/postfix/mailweir
        dpkg-reconfigure mailweir""")
    assert host.run("stat -c '%G %a' /var/spool/postfix/mailweir{,/milter}").splitlines() == ["mail 2770", "mail 660"]

    # The conffile's settings for Sendmail.
    host.run(f"sed -i -E 's/^#([^ ])/\\1/' {CONFIG}; systemctl restart {' '.join(UNITS)}")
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
