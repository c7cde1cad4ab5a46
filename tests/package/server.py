"""A mail server in a container: Debian's stock Postfix and OpenDKIM, or its Sendmail, relaying to a sink."""

import base64
import json
import re
import subprocess

import dkim

from harness.client import PASSWORD, Client
from harness.manual import blocks_of
from harness.message import compose
from harness.paths import CHECKOUT
from harness.sink import Delivery, Sink
from harness.wait import wait_until

from .container import RELEASE, Container

CONFIG = "/etc/mailweir/mailweir.toml"
UNITS = ("mailweir-milter", "mailweir-delayq")
POSTFIX_UNIT = "postfix@-" if RELEASE == "bookworm" else "postfix"
INSTALL = "apt-get install ./build/mailweir_*.deb"
OPENDKIM = "inet:127.0.0.1:8891"
SENDMAIL_MC = "/etc/mail/sendmail.mc"
SECOND_POSTFIX = "/etc/postfix-second"
SECOND_UNIT = "postfix@postfix-second" if RELEASE == "bookworm" else "postfix@second"
SECOND_PORT = 2525

_OPENDKIM_CONF = """
Domain example.org
Selector test
KeyFile /etc/dkimkeys/test.key
Socket inet:8891@127.0.0.1
"""


def manual_block(page: str, text: str) -> str:
    """The one block of code on the page that has this text."""
    blocks = [block for language in ("", "sh", "toml", "python") for block in blocks_of(CHECKOUT / page, language)]
    [block] = [block for block in blocks if text in block]
    return block


def readme_steps() -> str:
    """The README's block of commands that installs the package."""
    return manual_block("README.md", "apt install")


class Server:
    def __init__(self, host: Container, sink: Sink) -> None:
        self.host = host
        self.sink = sink
        self._dkim_record = b""
        self._wiring = ""

    def install_postfix(self, *other_packages: str) -> None:
        self.host.run(f"""
            echo postfix postfix/main_mailer_type select Internet Site | debconf-set-selections
            echo postfix postfix/mailname string mail.example.org | debconf-set-selections
            apt-get install {' '.join(other_packages)} postfix
            # There is no DNS here.
            postconf relayhost=[127.0.0.1]:{self.sink.port.number} smtp_dns_support_level=disabled
            postconf smtpd_peername_lookup=no
            systemctl restart postfix {POSTFIX_UNIT}""")

    def enable_submission(self) -> None:
        """Uncomments both services in the stock master.cf, and adds the login alice."""
        self.host.run(f"""
            apt-get install sasl2-bin libsasl2-modules
            sed -i -E '/^#submission /,/^#628/ s/^#(submissions? |  -o )/\\1/' /etc/postfix/master.cf
            printf 'pwcheck_method: auxprop\\nmech_list: PLAIN\\n' >/etc/postfix/sasl/smtpd.conf
            echo {PASSWORD} | saslpasswd2 -p -c -u example.org -f /var/spool/postfix/etc/sasldb2 alice
            chown postfix /var/spool/postfix/etc/sasldb2
            postconf smtpd_sasl_local_domain=example.org cyrus_sasl_config_path=/etc/postfix/sasl
            systemctl restart {POSTFIX_UNIT}""")

    def add_second_postfix(self) -> None:
        self.host.run(f"""
            postmulti -e init
            postmulti -I postfix-second -e create
            postconf -c {SECOND_POSTFIX} master_service_disable= inet_interfaces=127.0.0.1 mynetworks=127.0.0.0/8 \\
                $(postconf -n relayhost smtp_dns_support_level smtpd_peername_lookup | tr -d ' ')
            postconf -c {SECOND_POSTFIX} -MX smtp/inet
            postconf -c {SECOND_POSTFIX} -M '{SECOND_PORT}/inet={SECOND_PORT} inet n - y - - smtpd'
            postmulti -i postfix-second -e enable
            systemctl start {SECOND_UNIT}""")

    def install_sendmail(self) -> None:
        self.host.run("apt-get install sendmail")
        # There is no DNS here.
        self.host.write("/etc/mail/service.switch", "hosts files\naliases files\n")
        self.add_to_sendmail_mc(f"""\
FEATURE(`nocanonify')dnl
FEATURE(`accept_unresolvable_domains')dnl
define(`SMART_HOST', `relay:[127.0.0.1]')dnl
define(`RELAY_MAILER_ARGS', `TCP $h {self.sink.port.number}')dnl
""")

    def add_to_sendmail_mc(self, lines: str) -> None:
        self.edit_sendmail_mc("\nMAILER_DEFINITIONS\n", f"\n{lines}MAILER_DEFINITIONS\n")

    def edit_sendmail_mc(self, old: str, new: str) -> None:
        """Rebuilds sendmail.cf and restarts Sendmail too."""
        mc = self.host.path(SENDMAIL_MC).read_text()
        assert mc.count(old) == 1, mc
        self.host.write(SENDMAIL_MC, mc.replace(old, new))
        print(self.host.run("yes '' | sendmailconfig"))
        wait_until(lambda: self.host.attempt(": </dev/tcp/127.0.0.1/25").returncode == 0, "Sendmail to listen")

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

    def wire(self, sections: str) -> None:
        """Gives the config its sections for the milter's socket and the relays, and no rule."""
        self._wiring = sections
        self.host.write(CONFIG, sections)
        self.host.run(f"systemctl restart {' '.join(UNITS)}")

    def hold_all(self, hold: str) -> None:
        rule = f'[[rule]]\nname = "all"\nalways = true\naction = "quarantine"\nhold = "{hold}"\n'
        self.host.write(CONFIG, self._wiring + rule)
        self.host.run("systemctl reload mailweir-milter")

    def send(self, subject: str, port: int = 25) -> None:
        with Client(port) as client:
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
