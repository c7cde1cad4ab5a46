"""A private amavisd-new, run from the unpacked package. Its one virus scanner finds nothing."""

import shutil
from pathlib import Path

from harness.paths import CHECKOUT
from harness.process import Process

_UNPACKED = CHECKOUT / "build/amavis"  # by tools/install-packages
_USER = "daemon"  # It refuses to run as root.


class Amavis:
    def __init__(self, folder: Path, port: int, next_port: int) -> None:
        home, config, self._log = folder / "home", folder / "amavisd.conf", folder / "log"
        # It loads some modules as its own user, who may have no access to the checkout.
        shutil.copytree(_UNPACKED / "usr/share/perl5", folder / "perl")
        folder.chmod(0o755)
        home.mkdir()
        shutil.chown(home, _USER)
        config.write_text(f"""\
$daemon_user = $daemon_group = '{_USER}';
$MYHOME = $TEMPBASE = $helpers_home = '{home}';
$pid_file = '{home}/pid';
$lock_file = '{home}/lock';
$myhostname = 'amavis.example.org';
@local_domains_maps = (1);
$inet_socket_bind = '127.0.0.1';
$inet_socket_port = {port};
$forward_method = $notify_method = 'smtp:[127.0.0.1]:{next_port}';
$max_servers = 1;
$smtp_connection_cache_enable = $smtp_connection_cache_on_demand = 0;
$do_syslog = $enable_db = $enable_dkim_verification = $enable_dkim_signing = 0;
@bypass_spam_checks_maps = (1);
@av_scanners = (['nothing', sub {{ (0, 'clean', []) }}]);
$path = '/usr/bin:/bin';
1;
""")
        config.chmod(0o644)
        # It runs itself a second time, and ignores PERL5LIB, so its first line has to name the modules' folder.
        program = folder / "amavisd"
        program.write_text(f"#!/usr/bin/perl -T -I{folder}/perl\n" + (_UNPACKED / "usr/sbin/amavisd").read_text())
        program.chmod(0o755)
        self._process = Process([program, "-c", config, "foreground"], self._log, {})

    def wait_until_ready(self) -> None:
        self._process.wait_until_ready(lambda: "Using primary internal av scanner" in self._log.read_text())

    def close(self) -> None:
        self._process.stop()
