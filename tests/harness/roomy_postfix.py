"""A Postfix that lets through to mailweir what it would normally stop itself."""

from .postfix import Postfix


class RoomyPostfix(Postfix):
    """Its reinjection listener keeps the usual limit of 1,000 recipients."""

    def _main_cf(self) -> str:
        return super()._main_cf().replace("message_size_limit = 100000000", "message_size_limit = 2000000000") + """
default_process_limit = 2100
smtpd_authorized_xclient_hosts = $mynetworks
smtpd_recipient_limit = 20000
smtputf8_enable = no
"""

    def _master_cf(self) -> str:
        usual = "  -o smtpd_recipient_limit=1000 -o smtpd_hard_error_limit=20\npickup "
        return super()._master_cf().replace("pickup ", usual, 1)
