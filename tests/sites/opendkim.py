"""A private OpenDKIM, run from the unpacked package. It signs, and verifies nothing, so it needs no DNS."""

import base64
import subprocess
from email import message_from_bytes
from pathlib import Path

import dkim

from harness.mta import DOMAIN
from harness.paths import CHECKOUT
from harness.process import Process
from harness.wait import TIMEOUT

_PROGRAM = CHECKOUT / "build/opendkim/usr/sbin/opendkim"  # by tools/install-packages


class OpenDkim:
    def __init__(self, folder: Path, socket: Path) -> None:
        key = subprocess.check_output(["openssl", "genrsa", "2048"], timeout=TIMEOUT)
        public = subprocess.check_output(["openssl", "pkey", "-pubout", "-outform", "DER"], input=key, timeout=TIMEOUT)
        self._record = b"v=DKIM1; k=rsa; p=" + base64.b64encode(public)
        self._socket = socket
        folder.mkdir(mode=0o700)
        (folder / "key").write_bytes(key)
        # The "simple" form breaks at any change of spacing.
        (folder / "conf").write_text(f"Mode s\nDomain {DOMAIN}\nSelector test\nKeyFile {folder}/key\n"
                                     "RequireSafeKeys no\nCanonicalization simple/simple\n"
                                     f"Socket local:{socket}\nUMask 0\n")
        self._process = Process([_PROGRAM, "-f", "-x", folder / "conf"], folder / "log")

    def wait_until_ready(self) -> None:
        self._process.wait_until_ready(self._socket.exists)

    def close(self) -> None:
        self._process.kill()  # libmilter takes seconds to stop.

    def signatures(self, content: bytes) -> list[bool]:
        """Whether each is valid."""
        return [dkim.DKIM(content).verify(index, dnsfunc=lambda name, timeout: self._record)
                for index in range(len(message_from_bytes(content).get_all("DKIM-Signature", [])))]
