"""Where the programs under test are."""

import os
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = CHECKOUT / os.environ.get("MAILWEIR_BUILD_DIR", "build") / "mailweir"
UNPACKED_POSTFIX = CHECKOUT / os.environ.get("MAILWEIR_POSTFIX_DIR", "build/postfix")  # by tools/install-packages
UNPACKED_SENDMAIL = CHECKOUT / "build/sendmail"  # likewise
PROMETHEUS = CHECKOUT / "build/prometheus/usr/bin/prometheus"
PROMTOOL = CHECKOUT / "build/prometheus/usr/bin/promtool"
REDIS_PROGRAMS = CHECKOUT / "build/redis/usr/bin"
WEED = CHECKOUT / "build/seaweedfs/bin/weed"
FAKETIME = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "faketime/libfaketimeMT.so.1")
UNPACKED_MARIADB = CHECKOUT / "build/mariadb"
UNPACKED_POSTGRESQL = CHECKOUT / "build/postgresql"
UNPACKED_SLAPD = CHECKOUT / "build/slapd"
UNPACKED_DOVECOT = CHECKOUT / "build/dovecot"
NGINX = CHECKOUT / "build/nginx/usr/sbin/nginx"
