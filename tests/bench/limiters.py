"""The contenders, each with one rule: LIMIT messages an hour for each login. None asks a DNS server off this host."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from dataclasses import dataclass

from harness.config import identity, paced, rule, store, table
from harness.dns import Dnsmasq
from harness.geoip import write_database
from harness.paths import CHECKOUT
from harness.port import LOOPBACK
from harness.wait import TIMEOUT, wait_until

from .rig import Address, Rig

LIMIT = 100
_PEERS = CHECKOUT / "build/peers/usr"  # unpacked by tools/install-packages


@dataclass(frozen=True)
class Limiter:
    address: Address
    speaks_policy: bool = False
    pid: int | None = None  # if one process does all the work
    has_logins: bool = True  # whether its load has


def floor(rig: Rig) -> Limiter:
    return Limiter(rig.socket, pid=rig.empty_milter(rig.socket).pid)


def mailweir(rig: Rig, action: str = "tempfail", url: str = "memory") -> Limiter:
    program = rig.mailweir(store(url), rule(per="user", count=LIMIT, action=action))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid if url == "memory" else None)


def mailweir_with_quarantine(rig: Rig) -> Limiter:
    return mailweir(rig, action="quarantine")


def mailweir_with_identity(rig: Rig) -> Limiter:
    """As with the quarantine rule, but all mail comes from a webmail that does not log in."""
    program = rig.mailweir(identity(when={"client": ["192.0.2.1"]}), paced(per="user", count=LIMIT))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid, has_logins=False)


def mailweir_with_passed_mail(rig: Rig) -> Limiter:
    program = rig.mailweir(table("history", passed=True), paced(per="user", count=LIMIT))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid)


def mailweir_on_redis(rig: Rig) -> Limiter:
    return mailweir(rig, url=f"redis://{rig.redis().address}")


def behaviour_rules(rig: Rig) -> str:
    """The hourly limit, one on strangers, and three on different values, of which one needs [geoip]."""
    return "".join([table("geoip", country=write_database(rig.folder / "country.mmdb", {"0.0.0.0/1": "DE",
                                                                                        "128.0.0.0/1": "FR"})),
                    paced("hourly", per="user", count=LIMIT, freeze_after=1000),
                    paced("strangers", per="user", period="1d", when={"known": False}, count=LIMIT,
                          freeze_backlog=1000),
                    paced("values", per="user", period="1d", distinct={"network": 3, "country": 2, "recipient": 200})])


def mailweir_on_behaviour(rig: Rig) -> Limiter:
    program = rig.mailweir(behaviour_rules(rig))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid)


def mailweir_as_packaged(rig: Rig) -> Limiter:
    """The packaged rules, enforced and with the log for the MTA helper, beside the rule that all contenders have."""
    packaged = (CHECKOUT / "dist/mailweir.toml").read_text().replace("dry_run = true", "")
    program = rig.mailweir(rule(per="user", count=LIMIT), packaged)
    rig.parts.enter_context(socket.socket(socket.AF_UNIX)).bind(str(program.mta_helper))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid)


def mailweir_by_provider(rig: Rig) -> Limiter:
    """The limit is for each login at each provider. The mail that tests the limit warms the cache."""
    dns = rig.parts.enter_context(closing(Dnsmasq()))
    dns.serve("mx-host=example.net,mx.bigmail.example")
    program = rig.mailweir(dns.section(), rule(per=["user", "provider"], count=LIMIT))
    program.start("milter")
    return Limiter(rig.socket, pid=program.processes["milter"].pid)


def postfwd(rig: Rig) -> Limiter:
    port, pid_file = rig.port(), rig.folder / "postfwd/pid"
    pid_file.parent.mkdir()
    shutil.chown(pid_file.parent, "nobody")
    rules = rig.write("rules", f"id=limit; sasl_username=~.; action=rate(sasl_username/{LIMIT}/3600/450 4.7.1 Later)\n")
    rules.chmod(0o644)
    # postfwd1 is the faster of the two at rates. It serves a socket only as a daemon.
    subprocess.run([_PEERS / "sbin/postfwd1", "--daemon", "--nodns", "--norulelog", "--perfmon", "--cache=0",
                    "--file", rules, "--interface", LOOPBACK, "--port", str(port.number), "--pidfile", pid_file,
                    "--user", "nobody", "--group", "nogroup"], check=True, timeout=TIMEOUT)
    pid = wait_until(lambda: pid_file.read_text() if pid_file.exists() else None, "postfwd to start")
    rig.parts.callback(os.kill, int(pid), signal.SIGKILL)
    wait_until(port.is_listening, "postfwd to listen")
    return Limiter(port, speaks_policy=True)


def rspamd(rig: Rig) -> Limiter:
    share = _PEERS / "share/rspamd"
    suffixes = rig.write("suffixes", "net\norg\n")  # It would compile the real list at each start.
    config = rig.write("rspamd.conf", f"""
options {{
    filters = ""; disable_monitoring = true; hs_cache_dir = "{rig.folder}";
    url_tld = "{suffixes}";
    dns {{ nameserver = ["{rig.port().address}"]; }}
}}
logging {{ type = "console"; level = "error"; }}
lang_detection {{ languages = "{share}/languages"; languages_enable = ["en"]; }}
actions {{ reject = 15; }}
modules {{ path = "{share}/plugins/ratelimit.lua"; }}
redis {{ servers = "{rig.redis().address}"; }}
ratelimit {{ rates {{ user = "{LIMIT} / 1h"; }} }}
worker "rspamd_proxy" {{
    bind_socket = "{rig.socket}"; milter = true; count = {os.cpu_count()};
    upstream "local" {{ default = true; self_scan = true; }}
}}
""")
    folders = {"SHAREDIR": share, "LUALIBDIR": share / "lualib", "RULESDIR": share / "rules",
               "PLUGINSDIR": share / "plugins", "CONFDIR": rig.folder, "LOCAL_CONFDIR": rig.folder,
               "DBDIR": rig.folder, "RUNDIR": rig.folder, "LD_LIBRARY_PATH": _PEERS / "lib/rspamd"}
    rig.start([_PEERS / "bin/rspamd", "--no-fork", "--insecure", "--config", config], rig.socket,
              {name: str(path) for name, path in folders.items()})
    return Limiter(rig.socket)


def policyd_rate_limit(rig: Rig) -> Limiter:
    config = rig.write("policyd.yaml", json.dumps({
        "debug": False, "user": "root", "group": "root", "pidfile": f"{rig.folder}/pid", "SOCKET": str(rig.socket),
        "backend": 0, "sqlite_config": {"database": f"{rig.folder}/counters"}, "limits": [[LIMIT, 3600]]}))
    rig.start(["/usr/bin/python3", "-B", _PEERS / "bin/policyd-rate-limit", "--file", config], rig.socket,
              {"PYTHONPATH": str(_PEERS / "lib/python3/dist-packages")})
    return Limiter(rig.socket, speaks_policy=True)
