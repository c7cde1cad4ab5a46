"""A Postfix that is somebody else's: it relays only for those who log in, and only over TLS."""

import shutil

from .certificates import make_certificate
from .mta import Wiring
from .port import Port
from .postfix import Postfix


class Provider(Postfix):
    """Its `port` has STARTTLS. It offers XCLIENT, though it would not relay for the client that that names."""

    def __init__(self, wiring: Wiring, *settings: str, certified_for: str = "IP:127.0.0.1") -> None:
        super().__init__(wiring)
        self.implicit_port = Port()
        self.certificate = make_certificate(wiring.folder.with_suffix(".pem"), certified_for)
        self.mechanisms = "PLAIN LOGIN"
        self._settings = settings

    def close(self) -> None:
        super().close()
        self.implicit_port.close()

    def _make_logins(self) -> None:
        super()._make_logins()
        sasl = (self._config / "sasl/smtpd.conf").read_text()
        self._write_config("sasl/smtpd.conf", sasl.replace("mech_list: PLAIN", f"mech_list: {self.mechanisms}"))
        shutil.copy(self.certificate, self._config / "certificate.pem")

    def _main_cf(self) -> str:
        return super()._main_cf() + "\n".join([
            "smtpd_milters =",
            f"smtpd_tls_cert_file = {self._config}/certificate.pem",
            "smtpd_tls_security_level = encrypt",
            "smtpd_tls_received_header = yes",
            "smtpd_authorized_xclient_hosts = static:all",
            "smtpd_relay_restrictions = permit_sasl_authenticated, reject",
            *self._settings, ""])

    def _master_cf(self) -> str:
        return super()._master_cf() + f"""\
{self.implicit_port.address} inet n - n - - smtpd -o smtpd_tls_wrappermode=yes
tlsmgr   unix - - n -   1 tlsmgr
"""
