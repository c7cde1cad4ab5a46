"""A private Sendmail, run from the unpacked packages. It shares no file and no port with an installed MTA."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Sequence

from .client import Reply
from .logins import make_logins
from .mta import DOMAIN, Wiring
from .paths import UNPACKED_SENDMAIL
from .port import LOOPBACK, Port
from .preload import preload
from .process import Process
from .wait import TIMEOUT, wait_until

SHARED_FILES = UNPACKED_SENDMAIL / "usr/share/sendmail"
_PROGRAMS = UNPACKED_SENDMAIL / "usr/libexec/sendmail"
_SUBMITTER = "mail"  # for smmsp. Every Debian has it, so no account has to be made.
_TABLE_FEATURES = {"access": "FEATURE(`access_db', , `skip')dnl\n", "mailertable": "FEATURE(`mailertable')dnl\n",
                   "genericstable": "FEATURE(`genericstable')dnl\n"}


class Sendmail:
    """`mc` goes into sendmail.mc ahead of mailweir's lines, and `mc_end` after the mailers. `submit_mc` goes into
    submit.mc. The other arguments are the contents of tables.
    """

    def __init__(self, wiring: Wiring, *, mc: str = "", mc_end: str = "", submit_mc: str = "", access: str = "",
                 virtusertable: str = "", mailertable: str = "", genericstable: str = "", aliases: str = "") -> None:
        self._wiring = wiring
        self._mc = mc
        self._mc_end = mc_end
        self._submit_lines = submit_mc
        self._tables = {"access": access, "virtusertable": virtusertable, "mailertable": mailertable,
                        "genericstable": genericstable}
        self._aliases = aliases
        self._folder = wiring.folder
        self._queue = wiring.folder / "mqueue"
        self._client_queue = wiring.folder / "mqueue-client"
        self._log = wiring.folder / "maillog"
        self._daemon: Process | None = None
        self.port = Port()
        self._local_port = Port()  # for the sendmail command
        self._reinjection_port = Port()
        self.reinjection_address = self._reinjection_port.address
        self.group = "root"

    def start(self) -> None:
        if not _PROGRAMS.is_dir():
            raise RuntimeError(f"no Sendmail in {UNPACKED_SENDMAIL}: run tools/install-packages test")
        for folder, mode in ((self._folder, 0o755), (self._queue, 0o700), (self._client_queue, 0o770)):
            folder.mkdir()
            folder.chmod(mode)
        self._write(self._log.name, "")
        for path in (self._client_queue, self._log):
            shutil.chown(path, _SUBMITTER, _SUBMITTER)
        self._write("service.switch", "hosts files\naliases files\n")
        self._write("Sendmail.conf", make_logins(self._folder / "sasldb"))
        (self._folder / "sasldb").chmod(0o600)
        self._write("aliases", self._aliases)
        self.write_cf(self._basic_lines())
        for name, text in self._tables.items():
            if text or name == "virtusertable":
                self.write_table(name, text)
        self._run("sendmail", "sendmail.cf", "-bi")
        self.restart()

    def close(self) -> None:
        self._stop()
        for port in self._ports():
            port.close()

    def write_cf(self, mailweir_lines: str) -> Path:
        """Builds sendmail.cf with these lines in place of mailweir's. It takes effect with restart()."""
        self._compile("sendmail.cf", self._sendmail_mc(mailweir_lines))
        return self._folder / "sendmail.cf"

    def write_table(self, name: str, text: str) -> None:
        self._run("makemap", "sendmail.cf", "hash", self._folder / name, stdin=text.encode())

    def restart(self) -> None:
        self._stop()
        self._daemon = Process([_PROGRAMS / "sendmail", "-C", self._folder / "sendmail.cf", "-bD"], self._log,
                               self._environment())
        self._daemon.wait_until_ready(lambda: all(port.is_listening() for port in self._ports()))

    def sendmail(self, sender: str, recipients: Sequence[str], content: bytes) -> None:
        self._submit("-i", "-f", sender, "--", *recipients, stdin=content.replace(b"\r\n", b"\n"))

    def run_queue(self) -> None:
        self._run("sendmail", "sendmail.cf", "-q")

    def run_client_queue(self) -> None:
        self._submit("-q")

    def queue_id(self, reply: Reply) -> str:
        return reply.text.split()[1]

    def is_idle(self) -> bool:
        # In the order that mail moves, so that the scan cannot miss a message that moves meanwhile.
        return not any(any(queue.glob("qf*")) for queue in (self._client_queue, self._queue))

    def queue_tools(self) -> tuple[Path, dict[str, str]]:
        return self._folder / "sendmail.cf", {"PATH": f"{_PROGRAMS}:/usr/bin:/bin", **self._environment()}

    def hold(self, queue_id: str) -> None:
        def is_held() -> bool:
            self._run("sendmail", "sendmail.cf", "-Qmine", f"-qI{queue_id}")
            return queue_id in self.on_hold()

        wait_until(is_held, "the message to be unlocked")

    def on_hold(self) -> set[str]:
        return {file.name[2:] for file in self._queue.glob("hf*")}

    def waiting(self) -> set[str]:
        return {file.name[2:] for file in self._queue.glob("qf*")}

    def quarantined(self) -> str:
        """What mailq -qQ prints."""
        return self._run("sendmail", "sendmail.cf", "-bp", "-qQ")

    def log(self) -> str:
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def _stop(self) -> None:
        if self._daemon:
            self._daemon.stop()
            self._daemon = None
            # Its children outlive it, and would write into a folder that is being removed.
            wait_until(lambda: not _is_a_working_directory(self._queue), "Sendmail's children to end")

    def _ports(self) -> list[Port]:
        return [self.port, self._local_port, self._reinjection_port]

    def _environment(self) -> dict[str, str]:
        return {"LD_PRELOAD": str(preload("sendmail")), "PRELOAD_HOST_NAME": f"mx.{DOMAIN}",
                "PRELOAD_LOG_FILE": str(self._log)}

    def _run(self, program: str, config: str, *arguments: str | Path, stdin: bytes = b"") -> str:
        result = subprocess.run([_PROGRAMS / program, "-C", self._folder / config, *arguments], input=stdin,
                                env=self._environment(), capture_output=True, timeout=TIMEOUT)
        # Unlike Postfix's, the sendmail command fails when its mail is rejected. It still sends the bounce.
        if result.returncode not in ((0, os.EX_UNAVAILABLE) if config == "submit.cf" else (0,)):
            raise RuntimeError(f"{program} exited with {result.returncode}: {result.stdout + result.stderr!r}")
        return result.stdout.decode()

    def _submit(self, *arguments: str, stdin: bytes = b"") -> None:
        if not (self._folder / "submit.cf").exists():
            self._compile("submit.cf", self._submit_mc())
        self._run("sendmail", "submit.cf", *arguments, stdin=stdin)

    def _write(self, name: str, text: str) -> None:
        path = self._folder / name
        path.write_text(text)
        path.chmod(0o644)  # whatever the umask: Sendmail distrusts a file that others can write

    def _compile(self, name: str, mc: str) -> None:
        cf = SHARED_FILES / "cf"
        common = f"""\
define(`MAIL_SETTINGS_DIR', `{self._folder}/')dnl
include(`{cf}/m4/cf.m4')dnl
OSTYPE(`linux')dnl
define(`confSERVICE_SWITCH_FILE', `{self._folder}/service.switch')dnl
define(`confDONT_BLAME_SENDMAIL', `TrustStickyBit')dnl
define(`confDONT_PROBE_INTERFACES', `True')dnl
define(`confQUEUE_LA', `10000')dnl
define(`confREFUSE_LA', `10000')dnl
"""
        self._write(name, subprocess.run(["m4", f"-D_CF_DIR_={cf}/"], input=common + mc, stdout=subprocess.PIPE,
                                         text=True, check=True, timeout=TIMEOUT).stdout)

    def _basic_lines(self) -> str:
        milter = self._wiring.milter
        socket = f"unix:{milter}" if isinstance(milter, Path) else f"inet:{milter.number}@{LOOPBACK}"
        no_filters = "" if self._wiring.milter_on_reinjection else ", InputMailFilters="
        return f"""\
INPUT_MAIL_FILTER(`mailweir', `S={socket}, F=T, T=S:1m;R:1m;E:5m')dnl
DAEMON_OPTIONS(`Name=mailweir, Addr={LOOPBACK}, Port={self._reinjection_port.number}{no_filters}')dnl
"""

    def _sendmail_mc(self, mailweir_lines: str) -> str:
        features = "".join(line for table, line in _TABLE_FEATURES.items() if self._tables[table])
        return f"""\
define(`QUEUE_DIR', `{self._queue}')dnl
define(`confPID_FILE', `{self._folder}/sendmail.pid')dnl
define(`confFORWARD_PATH', `')dnl
define(`confDEAD_LETTER_DROP', `{self._folder}/dead.letter')dnl
define(`confTO_IDENT', `0')dnl
define(`confAUTH_MECHANISMS', `PLAIN')dnl
define(`confAUTH_REALM', `{DOMAIN}')dnl
TRUST_AUTH_MECH(`PLAIN')dnl
define(`SMART_HOST', `relay:[{LOOPBACK}]')dnl
define(`RELAY_MAILER_ARGS', `TCP $h {self._wiring.next_hop.number}')dnl
define(`LOCAL_MAILER_PATH', `/bin/false')dnl
RELAY_DOMAIN(`{DOMAIN}')dnl
FEATURE(`no_default_msa')dnl
FEATURE(`nocanonify')dnl
FEATURE(`accept_unresolvable_domains')dnl
{features}FEATURE(`virtusertable')dnl
VIRTUSER_DOMAIN(`virtual.example')dnl
DAEMON_OPTIONS(`Name=MTA, Addr={LOOPBACK}, Port={self.port.number}')dnl
{self._mc}
{mailweir_lines}
DAEMON_OPTIONS(`Name=mailweir-local, Addr={LOOPBACK}, Port={self._local_port.number}')dnl
MAILER(`smtp')dnl
LOCAL_CONFIG
ESASL_CONF_PATH={self._folder}
{self._mc_end}
"""

    def _submit_mc(self) -> str:
        return f"""\
define(`MSP_QUEUE_DIR', `{self._client_queue}')dnl
define(`confPID_FILE', `{self._folder}/sm-client.pid')dnl
define(`confRUN_AS_USER', `{_SUBMITTER}')dnl
define(`confTRUSTED_USER', `{_SUBMITTER}')dnl
FEATURE(`nocanonify')dnl
define(`RELAY_MAILER_ARGS', `TCP $h {self._local_port.number}')dnl
{self._submit_lines}
FEATURE(`msp', `[{LOOPBACK}]')dnl
"""


def _is_a_working_directory(folder: Path) -> bool:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == folder:
                return True
    return False
