"""Dovecot's delivery agent with a Sieve script for one mailbox, run from the unpacked packages."""

import shutil
import subprocess
from pathlib import Path

from .mta import Mta
from .paths import UNPACKED_DOVECOT
from .wait import TIMEOUT

_USER = "daemon"  # As root, it would ask Dovecot's server whose mailbox it is.


class Sieve:
    def __init__(self, folder: Path, mta: Mta, mailbox: str, script: str, *, by_smtp: bool = False) -> None:
        """What the script sends goes to the MTA by its sendmail command, as is Dovecot's default, or by SMTP."""
        self._folder = folder
        self._mta = mta
        self._mailbox = mailbox
        folder.mkdir()
        shutil.chown(folder, _USER)
        (folder / "script.sieve").write_text(script)
        # Each MTA's sendmail command needs its own environment, so this one only keeps what it is given.
        (folder / "sendmail").write_text(f'#!/bin/sh\necho "$@" >{folder}/arguments; cat >{folder}/message\n')
        (folder / "sendmail").chmod(0o755)
        way_out = f"submission_host = {mta.port.address}" if by_smtp else f"sendmail_path = {folder}/sendmail"
        # Dovecot 2.4 has other names for these settings.
        is_old = "Version: 1:2.3" in (UNPACKED_DOVECOT / "DEBIAN/control").read_text()
        storage = (f"mail_location = maildir:{folder}/mail\nplugin {{\n sieve = file:{folder}/script.sieve\n}}"
                   if is_old
                   else f"mail_driver = maildir\nmail_path = {folder}/mail\n"
                        f"sieve_script personal {{\n path = {folder}/script.sieve\n}}")
        version = "" if is_old else "dovecot_config_version = 2.4.0\ndovecot_storage_version = 2.4.0\n"
        (folder / "dovecot.conf").write_text(f"""{version}\
base_dir = {folder}/run
log_path = /dev/stderr
ssl = no
stats_writer_socket_path =
default_internal_user = daemon
default_internal_group = daemon
default_login_user = nobody
postmaster_address = postmaster@example.org
mail_plugins = sieve
{way_out}
{storage}
""")

    def deliver(self, sender: str, content: bytes) -> None:
        # Dovecot has the paths of its own programs compiled in, so it alone sees its packages on top of /usr.
        script = 'mount -t overlay overlay -o "lowerdir=$0:/usr" /usr; exec "$@"'
        subprocess.run(["unshare", "--mount", "sh", "-ec", script, UNPACKED_DOVECOT / "usr",
                        "setpriv", f"--reuid={_USER}", f"--regid={_USER}", "--clear-groups",
                        "/usr/lib/dovecot/dovecot-lda", "-c", self._folder / "dovecot.conf", "-f", sender,
                        "-a", self._mailbox], input=content, check=True, timeout=TIMEOUT,
                       env={"HOME": str(self._folder), "USER": self._mailbox, "PATH": "/usr/bin:/bin"})
        if (arguments := self._folder / "arguments").exists():
            options, _, recipients = arguments.read_text().partition(" -- ")
            arguments.unlink()
            self._mta.sendmail(options.split()[-1], recipients.split(), (self._folder / "message").read_bytes())
