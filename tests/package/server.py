"""A mail server in a container: Debian's stock Postfix and OpenDKIM, relaying to a sink."""

import base64
import json
import re
import subprocess

import dkim

from harness.client import Client
from harness.message import compose
from harness.paths import CHECKOUT
from harness.sink import Delivery, Sink

from .container import Container

CONFIG = "/etc/mailweir/mailweir.toml"
UNITS = ("mailweir-milter", "mailweir-delayq")
INSTALL = "apt-get install ./build/mailweir_*.deb"
OPENDKIM = "inet:127.0.0.1:8891"

_OPENDKIM_CONF = """
Domain example.org
Selector test
KeyFile /etc/dkimkeys/test.key
Socket inet:8891@127.0.0.1
"""


def readme_steps() -> str:
    """The README's block of commands that installs the package."""
    readme = (CHECKOUT / "README.md").read_text()
    blocks: list[str] = re.findall(r"^```sh\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    [steps] = [block for block in blocks if "apt install" in block]
    return steps


class Server:
    def __init__(self, host: Container, sink: Sink) -> None:
        self.host = host
        self.sink = sink
        self._dkim_record = b""

    def install_postfix(self, *other_packages: str) -> None:
        self.host.run(f"""
            echo postfix postfix/main_mailer_type select Internet Site | debconf-set-selections
            echo postfix postfix/mailname string mail.example.org | debconf-set-selections
            apt-get install {' '.join(other_packages)} postfix
            # There is no DNS here.
            postconf relayhost=[127.0.0.1]:{self.sink.port.number} smtp_dns_support_level=disabled
            postconf smtpd_peername_lookup=no
            systemctl restart postfix postfix@-""")

    def install_opendkim(self) -> None:
        key = subprocess.check_output(["openssl", "genrsa", "2048"])
        public = subprocess.check_output(["openssl", "pkey", "-pubout", "-outform", "DER"], input=key)
        self._dkim_record = b"v=DKIM1; k=rsa; p=" + base64.b64encode(public)
        self.host.run("apt-get install opendkim")
        self.host.write("/root/test.key", key.decode())
        stock = self.host.path("/etc/opendkim.conf").read_text()
        self.host.write("/etc/opendkim.conf", re.sub(r"(?m)^Socket.*", "", stock) + _OPENDKIM_CONF)
        self.host.run(f"""
            install -o opendkim -m 600 test.key /etc/dkimkeys
            systemctl restart opendkim
            postconf smtpd_milters={OPENDKIM} non_smtpd_milters={OPENDKIM}
            postfix reload""")

    def hold_all(self, hold: str) -> None:
        self.host.write(CONFIG, f'[[rule]]\nname = "all"\nalways = true\naction = "quarantine"\nhold = "{hold}"\n')
        self.host.run("systemctl reload mailweir-milter")

    def send(self, subject: str) -> None:
        with Client(25) as client:
            outcome = client.send("alice@example.org", ["bob@example.net"], compose(subject))
        assert outcome.code == 250, outcome

    def held(self) -> list[str]:
        return [json.loads(line)["id"] for line in self.host.run("mailweir queue list --json").splitlines()]

    def pid(self, unit: str) -> int:
        return int(self.host.run(f"systemctl show --value --property MainPID {unit}"))

    def signatures(self, mail: Delivery) -> list[bool]:
        """Whether each is valid."""
        return [dkim.DKIM(mail.content).verify(index, dnsfunc=lambda name, timeout: self._dkim_record)
                for index in range(len(mail.message.get_all("DKIM-Signature", [])))]
