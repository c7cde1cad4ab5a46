"""Where the programs under test are."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = CHECKOUT / os.environ.get("MAILWEIR_BUILD_DIR", "build") / "mailweir"
UNPACKED_POSTFIX = CHECKOUT / "build/postfix"  # by tools/install-packages
UNPACKED_SENDMAIL = CHECKOUT / "build/sendmail"  # likewise
PROMTOOL = CHECKOUT / "build/prometheus/usr/bin/promtool"
REDIS_PROGRAMS = CHECKOUT / "build/redis/usr/bin"
