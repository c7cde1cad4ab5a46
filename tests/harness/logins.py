"""Real SASL logins, which both MTAs check through Cyrus."""

import subprocess
from pathlib import Path

from .client import PASSWORD
from .mta import DOMAIN, LOGINS
from .wait import TIMEOUT


def make_logins(database: Path) -> str:
    """Returns the text of a Cyrus config file that uses them."""
    for login in LOGINS:
        subprocess.run(["/usr/sbin/saslpasswd2", "-f", database, "-c", "-p", "-u", DOMAIN, login],
                       input=PASSWORD.encode(), check=True, timeout=TIMEOUT)
    return f"pwcheck_method: auxprop\nauxprop_plugin: sasldb\nmech_list: PLAIN\nsasldb_path: {database}\n"
