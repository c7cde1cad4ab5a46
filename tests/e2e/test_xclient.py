"""A released message's client stays within what XCLIENT can carry."""

from harness.config import hold_all
from harness.message import compose
from harness.mta import LONG_LOGIN
from harness.postfix_admin import PostfixAdmin
from harness.site import ALICE, BOB, Site

LONG_NAME = ".".join(["n" * 60] * 4) + ".example"


def test_a_login_that_is_too_long_only_once_it_is_encoded_is_cut(site: Site) -> None:
    site.start(hold_all(0))
    assert site.send(login=LONG_LOGIN).code == 250
    [mail] = site.delivered(1)
    assert "X-Mailweir-Attempt" in mail.message and site.mailweir.events("defer") == []
    assert f"sasl_username={LONG_LOGIN[:85]}\n" in site.mta.log()


def test_long_names_and_a_long_login_all_reach_postfix_within_the_length_of_a_command(site: Site) -> None:
    PostfixAdmin(site).postconf("smtpd_authorized_xclient_hosts=127.0.0.1", "line_length_limit=512")
    site.start(hold_all(0))
    login = "u" * 200
    with site.connect() as client:
        assert client.command(f"XCLIENT NAME={LONG_NAME} ADDR=192.0.2.7 LOGIN={login}").code == 220
        assert client.command("EHLO client.example.org").code == 250
        assert client.send(ALICE, [BOB], compose()).code == 250
    site.delivered(1)
    [line] = [line for line in site.mta.log().splitlines() if "postfix/mailweir/smtpd" in line and "client=" in line]
    assert f"client={LONG_NAME}[192.0.2.7]" in line and f"sasl_username={login}" in line
