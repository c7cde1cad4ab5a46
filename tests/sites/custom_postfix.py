"""A private Postfix that is set up from a Layout, and knows nothing of mailweir."""

import os
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Callable, Mapping

from harness.certificates import make_certificate
from harness.mta import Wiring
from harness.paths import CHECKOUT, UNPACKED_POSTFIX
from harness.postfix import Postfix
from harness.postfix_admin import ENVIRONMENT
from harness.wait import TIMEOUT

from .layout import Layout

# The Postfix of another Debian release has this module in its own folder.
_PCRE = "usr/lib/postfix/postfix-pcre.so"
_PCRE_ROOT = UNPACKED_POSTFIX if (UNPACKED_POSTFIX / _PCRE).exists() else CHECKOUT / "build/postfix-pcre"
_BUSY_QUEUES = ("maildrop", "incoming", "active")  # in the order that mail moves

_MORE_SERVICES = """\
@smtp@   inet n - n - - smtpd
tlsmgr   unix - - n - 1 tlsmgr
anvil    unix - - n - 1 anvil
lmtp     unix - - n - - lmtp
discard  unix - - n - - discard
"""


class CustomPostfix(Postfix):
    def __init__(self, wiring: Wiring, layout: Layout, port_of: Callable[[str], int], name_server: str) -> None:
        super().__init__(wiring)
        self._layout = layout
        self._port_of = port_of
        self._name_server = name_server

    def write_tables(self, tables: Mapping[str, str]) -> None:
        for name, text in tables.items():
            # A line that begins with a blank would continue the one before it.
            self._write_config(name, "".join(line.strip() + "\n" for line in self._fill(text).splitlines()))
        for table in set(re.findall(r"\b(?:hash|btree):/[^\s,]+", self._main_cf() + self._master_cf())):
            subprocess.run(["postmap", "-c", self._config, table], env=ENVIRONMENT, check=True, timeout=TIMEOUT)

    def is_idle(self) -> bool:
        """Mail on hold or deferred does not count. A filter puts mail back where a scan has been, so there are more."""
        return not any(os.listdir(self._queue / name) for name in _BUSY_QUEUES * 3)

    def mail_in(self, queue: str) -> list[Path]:
        return [file for file in (self._queue / queue).rglob("*") if file.is_file()]

    def end_holds(self) -> None:
        for file in self.mail_in("hold"):
            file.rename(self._queue / "incoming" / file.name)
        self.tell_queue_manager(b"I")  # Scan the incoming queue.

    def tell_queue_manager(self, requests: bytes) -> None:
        """postkick would do this, but dies of SIGPIPE if the queue manager is quick."""
        with socket.socket(socket.AF_UNIX) as manager:
            manager.connect(str(self._queue / "public/qmgr"))
            manager.sendall(requests)

    def receiving_processes(self) -> set[str]:
        """The IDs of those that take mail in. Each keeps the settings that it started with."""
        assert self._master
        found = set()
        for pid in Path(f"/proc/{self._master.pid}/task/{self._master.pid}/children").read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                if Path(f"/proc/{pid}/comm").read_text().strip() in ("smtpd", "pickup", "cleanup", "postscreen"):
                    found.add(pid)
        return found

    def _write_files(self) -> None:
        super()._write_files()
        self.write_tables({"dynamicmaps.cf": f"pcre {_PCRE_ROOT / _PCRE} dict_pcre_open",
                           "resolv.conf": f"nameserver {self._name_server}", "hosts": "127.0.0.1 localhost",
                           **self._layout.tables})
        make_certificate(self._config / "mx.pem")

    def _master_command(self) -> list[str | Path]:
        """Only Postfix sees these two files, with which no query leaves the host."""
        script = 'for name in resolv.conf hosts; do mount --bind "$0/$name" "/etc/$name"; done; exec "$@"'
        return ["unshare", "--mount", "sh", "-ec", script, self._config, *super()._master_command()]

    def _main_cf(self) -> str:
        settings = dict(re.findall(r"^(\w+) = ?(.*)", super()._main_cf(), re.MULTILINE))
        for name in ("smtpd_milters", "non_smtpd_milters", "milter_default_action", "smtpd_sasl_auth_enable"):
            del settings[name]
        settings |= {"smtpd_tls_chain_files": "@etc@/mx.pem", **self._layout.main}
        return self._fill("".join(f"{name} = {value}\n" for name, value in settings.items()))

    def _master_cf(self) -> str:
        usual = re.findall(r"^(?!mailweir)[a-z].*", super()._master_cf(), re.MULTILINE) + _MORE_SERVICES.splitlines()
        own = [line + "".join(f"\n  -o {_option(*option)}" for option in options.items())
               for line, options in self._layout.services.items()]
        by_name = {service.split()[0]: service for service in usual + own}
        return self._fill(self._layout.first_in_master + "".join(service + "\n" for service in by_name.values()))

    def _fill(self, text: str) -> str:
        return re.sub(r"@(\w+)@", lambda name: str(self._config if name[1] == "etc" else self._port_of(name[1])), text)


def _option(name: str, value: str) -> str:
    return f"{{ {name} = {value} }}" if " " in value else f"{name}={value}"
