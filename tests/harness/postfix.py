"""A private Postfix, run from the unpacked package. It shares no file and no port with an installed MTA."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Sequence

from .client import Reply
from .logins import make_logins
from .mta import DOMAIN, Wiring
from .paths import UNPACKED_POSTFIX
from .port import LOOPBACK, Port
from .process import Process
from .wait import TIMEOUT

# Every Debian has these, so no account has to be made.
_OWNER = "daemon"
_SETGID_GROUP = "mail"

_COMMANDS = UNPACKED_POSTFIX / "usr/sbin"
_LIBRARIES = UNPACKED_POSTFIX / "usr/lib/postfix"
_DAEMONS = _LIBRARIES / "sbin"
_ENVIRONMENT = {"LD_LIBRARY_PATH": str(_LIBRARIES)}

# In the order that mail moves, so that a scan cannot miss a message that moves meanwhile.
_MAIL_QUEUES = ("maildrop", "incoming", "active", "deferred", "hold")
_OTHER_FOLDERS = ("bounce", "corrupt", "defer", "flush", "private", "public", "saved", "trace")


def postfix_version() -> tuple[int, int]:
    """Of the Postfix that the tests run, such as (3, 10)."""
    found = re.search(r"^Version: (\d+)\.(\d+)", (UNPACKED_POSTFIX / "DEBIAN/control").read_text(), re.MULTILINE)
    assert found
    return int(found[1]), int(found[2])


class Postfix:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._config = wiring.folder / "etc"
        self._queue = wiring.folder / "queue"
        self._data = wiring.folder / "data"
        self._log = wiring.folder / "maillog"
        self._master: Process | None = None
        self.port = Port()
        self.reinjection_address = f"unix:{self._queue}/public/mailweir"
        self.group = _OWNER

    def start(self) -> None:
        if not _DAEMONS.is_dir():
            raise RuntimeError(f"no Postfix in {UNPACKED_POSTFIX}: run tools/install-packages test")
        self._make_folders()
        self._write_files()
        self.restart()

    def restart(self) -> None:
        if self._master:
            self._master.stop()
        starts = self.log().count("daemon started")
        # "postfix start" would insist on the installed package's owners and set-gid bits.
        self._master = Process(self._master_command(), self._log, _ENVIRONMENT)
        self._master.wait_until_ready(lambda: self.log().count("daemon started") > starts)

    def close(self) -> None:
        if self._master:
            self._master.stop()  # It passes the signal on to its daemons.
        self.port.close()

    def sendmail(self, sender: str, recipients: Sequence[str], content: bytes) -> None:
        subprocess.run([_COMMANDS / "sendmail", "-C", self._config, "-i", "-f", sender, "--", *recipients],
                       input=content.replace(b"\r\n", b"\n"), env=_ENVIRONMENT, check=True, timeout=TIMEOUT)

    def queue_id(self, reply: Reply) -> str:
        return reply.text.split("queued as ")[1]

    def is_idle(self) -> bool:
        return not any(os.listdir(self._queue / name) for name in _MAIL_QUEUES)

    def queue_tools(self) -> tuple[Path, dict[str, str]]:
        return self._config, {"PATH": f"{_COMMANDS}:/usr/bin:/bin", **_ENVIRONMENT}

    def hold(self, queue_id: str) -> None:
        self._run("postsuper", "-h", queue_id)

    def on_hold(self) -> set[str]:
        return set(os.listdir(self._queue / "hold"))

    def waiting(self) -> set[str]:
        return {file.name for file in (self._queue / "deferred").glob("*/*")}

    def run_queue(self) -> None:
        self._run("postqueue", "-f")

    def _run(self, command: str, *arguments: str) -> None:
        subprocess.run([_COMMANDS / command, "-c", self._config, *arguments], env=_ENVIRONMENT, check=True,
                       timeout=TIMEOUT)

    def log(self) -> str:
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def _master_command(self) -> list[str | Path]:
        return [_DAEMONS / "master", "-c", self._config, "-d"]

    def _make_folders(self) -> None:
        for folder in (self._wiring.folder, self._config, self._config / "sasl", self._queue, self._queue / "pid"):
            folder.mkdir()
            folder.chmod(0o755)  # whatever the umask
        for folder in (self._data, *(self._queue / name for name in _MAIL_QUEUES + _OTHER_FOLDERS)):
            folder.mkdir(mode=0o700)
            shutil.chown(folder, _OWNER)

    def _write_files(self) -> None:
        self._write_config("main.cf", self._main_cf())
        self._write_config("master.cf", self._master_cf())
        self._make_logins()

    def _write_config(self, name: str, text: str) -> None:
        path = self._config / name
        path.write_text(text)
        path.chmod(0o644)
        os.utime(path, (0, 0))  # Postfix waits for a fresh file to cool down.

    def _make_logins(self) -> None:
        database = self._data / "sasldb"
        self._write_config("sasl/smtpd.conf", make_logins(database))
        shutil.chown(database, _OWNER)

    def _main_cf(self) -> str:
        milter = self._wiring.milter
        milter_address = f"unix:{milter}" if isinstance(milter, Path) else f"inet:{milter.address}"
        return f"""\
compatibility_level = 3.6
command_directory = {_COMMANDS}
daemon_directory = {_DAEMONS}
shlib_directory = {_LIBRARIES}
meta_directory = {self._config}
queue_directory = {self._queue}
data_directory = {self._data}
import_environment = MAIL_CONFIG MAIL_LOGTAG POSTLOG_SERVICE POSTLOG_HOSTNAME LANG=C LD_LIBRARY_PATH
export_environment = MAIL_CONFIG LANG LD_LIBRARY_PATH
mail_owner = {_OWNER}
setgid_group = {_SETGID_GROUP}
maillog_file = {self._log}
maillog_file_prefixes = {self._wiring.folder}

myhostname = mx.{DOMAIN}
mydestination =
alias_maps =
inet_interfaces = {LOOPBACK}
inet_protocols = ipv4
mynetworks = {LOOPBACK}/32
relay_domains = {DOMAIN}
relayhost = [{LOOPBACK}]:{self._wiring.next_hop.number}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no

# No limit or delay of Postfix's may be mistaken for one of mailweir's.
in_flow_delay = 0
message_size_limit = 100000000
smtpd_error_sleep_time = 0
smtpd_soft_error_limit = 10000
smtpd_hard_error_limit = 10000
smtpd_client_event_limit_exceptions = static:all
default_destination_recipient_limit = 1000

smtpd_sasl_auth_enable = yes
smtpd_sasl_local_domain = {DOMAIN}
smtpd_sasl_authenticated_header = yes
cyrus_sasl_config_path = {self._config}/sasl

smtpd_milters = {milter_address}
non_smtpd_milters = $smtpd_milters
milter_default_action = tempfail
"""

    def _master_cf(self) -> str:
        no_milters = "" if self._wiring.milter_on_reinjection else "-o smtpd_milters="
        return f"""\
{self.port.address} inet n - n - - smtpd
mailweir unix n - n - - smtpd
  -o syslog_name=postfix/mailweir {no_milters}
  -o smtpd_authorized_xclient_hosts=static:all
  -o smtpd_relay_restrictions=check_client_access,static:OK,reject
  -o smtpd_sasl_auth_enable=no
  -o receive_override_options=no_header_body_checks
  -o inet_protocols=all
pickup   unix n - n 60  1 pickup
cleanup  unix n - n -   0 cleanup
qmgr     unix n - n 300 1 qmgr
rewrite  unix - - n -   - trivial-rewrite
bounce   unix - - n -   0 bounce
defer    unix - - n -   0 bounce
trace    unix - - n -   0 bounce
showq    unix n - n -   - showq
flush    unix n - n -   0 flush
proxymap unix - - n -   - proxymap
smtp     unix - - n -   - smtp
relay    unix - - n -   - smtp
error    unix - - n -   - error
retry    unix - - n -   - error
scache   unix - - n -   1 scache
postlog  unix-dgram n - n - 1 postlogd
"""
