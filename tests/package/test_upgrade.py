"""The upgrade from the package that MAILWEIR_OLD_DEB names, with mail held and a key frozen."""

import json
import os
import shutil

import pytest

from harness.config import paced, table
from harness.site import ALICE
from harness.wait import wait_until

from .server import CONFIG, INSTALL, UNITS, Server

OLD_DEB = os.environ.get("MAILWEIR_OLD_DEB", "")
SHARED = table("store", url="redis://127.0.0.1") + table("queue", shared="file:///var/lib/mailweir/objects")

pytestmark = pytest.mark.skipif(not OLD_DEB, reason="MAILWEIR_OLD_DEB names no package to upgrade from")


@pytest.mark.parametrize("is_shared", [False, True], ids=["local", "shared"])
def test_held_mail_counters_and_freezes_outlast_the_upgrade(server: Server, is_shared: bool) -> None:
    host = server.host
    server.install_postfix("redis-server")
    shutil.copy(OLD_DEB, host.path("/root/old.deb"))
    host.run("apt-get install ./old.deb; install -d -o mailweir -g mailweir /var/lib/mailweir/objects")
    old_version = host.run("mailweir --version")
    server.wire((SHARED if is_shared else "") + paced(per="sender", period="1d", count=2))
    host.run("mailweir setup postfix --apply; mailweir freeze sender:thief@example.org")
    for number in range(6):
        server.send(f"paced {number}")
    host.run("echo Subject: frozen | sendmail -f thief@example.org carol@example.net")
    wait_until(lambda: len(server.held()) == 5, "the mail to be held")
    host.run(f"mailweir queue hold {server.held()[3]}; mailweir token add panel --role viewer")
    held, config = server.held(), host.path(CONFIG).read_text()

    host.run(f"{INSTALL} -o Dpkg::Options::=--force-confold")
    assert host.run("mailweir --version") != old_version and host.path(CONFIG).read_text() == config
    wait_until(lambda: host.attempt("mailweir status").returncode == 0, "the new processes to be healthy")
    listed = [json.loads(line) for line in host.run("mailweir queue list --json").splitlines()]
    assert [(mail["id"], mail["state"]) for mail in listed] == list(zip(held, ["paced"] * 3 + ["manual", "frozen"]))
    assert json.loads(host.run(f"mailweir usage sender:{ALICE} --json"))["used"] == 2
    assert "panel" in host.run("mailweir token list") and "held" in host.run(f"mailweir history {held[0]}")
    assert len(server.sink.deliveries) == 2

    host.run(f"""
        mailweir setup postfix --apply
        mailweir doctor
        systemctl is-active {' '.join(UNITS)} mailweir-mta.socket
        mailweir reset sender:{ALICE}""")
    assert sorted(mail.subject for mail in server.sink.wait_for(4)[2:]) == ["paced 2", "paced 3"]
    host.run("mailweir thaw sender:thief@example.org; mailweir queue release --all --yes")
    assert sorted(mail.subject for mail in server.sink.wait_for(7)) == ["frozen", *(f"paced {n}" for n in range(6))]
