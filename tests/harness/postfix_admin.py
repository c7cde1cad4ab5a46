"""A private Postfix as its postmaster handles it: with postconf, and with mailweir's setup and doctor."""

import os
import subprocess

from .paths import UNPACKED_POSTFIX
from .site import Site
from .wait import TIMEOUT

# For mailweir to find Postfix's commands, and for them to run.
ENVIRONMENT = {"PATH": f"{UNPACKED_POSTFIX}/usr/sbin:/usr/bin:/bin",
               "LD_LIBRARY_PATH": f"{UNPACKED_POSTFIX}/usr/lib/postfix"}


class PostfixAdmin:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.folder = site.folder / "mta/etc"
        self.queue = site.folder / "mta/queue"

    def postconf(self, *arguments: str) -> str:
        return self.run("postconf", *arguments)

    def run(self, command: str, *arguments: str) -> str:
        result = subprocess.run([command, "-c", self.folder, *arguments], env=ENVIRONMENT, check=True, text=True,
                                stdout=subprocess.PIPE, timeout=TIMEOUT)
        self._backdate()
        return result.stdout.strip()

    def settings(self) -> str:
        return self.postconf("-n") + self.postconf("-M")

    def setup(self, *options: str) -> str:
        output = self._site.mailweir.output("setup", "postfix", "--mta-config", str(self.folder), *options)
        self._backdate()
        return output

    def _backdate(self) -> None:
        for name in ("main.cf", "master.cf"):
            os.utime(self.folder / name, (0, 0))  # Postfix waits for a fresh file to cool down.
