"""Services and messages that many sites have."""

from dataclasses import replace
from typing import Any

from .layout import LOGIN, SENDMAIL, Layout, Mail, Settings

CAROL = "carol@example.org"  # Anyone may send to her.
DAVE = "dave@example.net"
ARCHIVE = "archive@example.net"

SMTP = "@smtp@ inet n - n - - smtpd"
SUBMISSION = "@submission@ inet n - n - - smtpd"
SUBMISSIONS = "@submissions@ inet n - n - - smtpd"
PICKUP = "pickup unix n - n 60 1 pickup"
SCREENED_SMTPD = "smtpd pass - - n - - smtpd"

LOGINS_ONLY = {"smtpd_sasl_auth_enable": "yes", "smtpd_client_restrictions": "permit_sasl_authenticated,reject"}
STARTTLS = {"smtpd_tls_security_level": "encrypt", **LOGINS_ONLY}
WRAPPER = {"smtpd_tls_wrappermode": "yes", **LOGINS_ONLY}
NO_RESTRICTIONS = {f"smtpd_{stage}_restrictions": "" for stage in ("client", "helo", "sender", "data", "end_of_data")}
FROM_THIS_HOST = {**NO_RESTRICTIONS, "smtpd_recipient_restrictions": "permit_mynetworks,reject"}
WAY_BACK = {"content_filter": "", **FROM_THIS_HOST,
            "receive_override_options": "no_header_body_checks,no_unknown_recipient_checks,no_milters"}

# A milter that adds "X-Spam: yes".
SCANNER = Layout(main={"smtpd_milters": "unix:@etc@/scanner", "non_smtpd_milters": "unix:@etc@/scanner"})

# The test clients are let through at once, as those are that have passed its tests before.
POSTSCREEN = Layout(
    main={"postscreen_access_list": "permit_mynetworks, cidr:@etc@/screened", "postscreen_cache_map": ""},
    services={"@smtp@ inet n - n - 1 postscreen": {}, SCREENED_SMTPD: {}, "tlsproxy unix - - n - 0 tlsproxy": {},
              "dnsblog unix - - n - 0 dnsblog": {}},
    tables={"screened": "127.0.0.0/8 permit"})


def submitted(**fields: Any) -> Mail:
    return replace(Mail("submission", "starttls", LOGIN), **fields)


def wrapped(**fields: Any) -> Mail:
    return replace(Mail("submissions", "wrapper", LOGIN), **fields)


def inbound(**fields: Any) -> Mail:
    return replace(Mail(sender=DAVE, to=[CAROL]), **fields)


def local(**fields: Any) -> Mail:
    return replace(Mail(SENDMAIL), **fields)


def submission(**options: str) -> Layout:
    return Layout(services={SUBMISSION: {**STARTTLS, **options}})


def cleanup(name: str, **options: str) -> Layout:
    return Layout(services={f"{name} unix n - n - 0 cleanup": options})


def way_back(port: str = "back") -> str:
    return f"127.0.0.1:@{port}@ inet n - n - - smtpd"


def scan(name: str) -> str:
    """The transport and next hop of one of filters()."""
    return f"scan:[127.0.0.1]:@{name}@"


def filters(*names: str, back: Settings = WAY_BACK) -> Layout:
    """Content filters that share a way back. No mail is sent to them yet."""
    return Layout(services={"scan unix - - n - 2 smtp": {"smtp_send_xforward_command": "yes"}, way_back(): back},
                  filters=dict.fromkeys(names, "back"))


def access(stage: str, kind: str, lines: str) -> Layout:
    """A table for check_KIND_access, in smtpd_STAGE_restrictions."""
    return Layout(main={f"smtpd_{stage}_restrictions": f"check_{kind}_access texthash:@etc@/{stage}_{kind}"},
                  tables={f"{stage}_{kind}": lines})


def checks(parameter: str, lines: str) -> Layout:
    """A table for header_checks or one of its kind."""
    return Layout(main={parameter: f"regexp:@etc@/{parameter}"}, tables={parameter: lines})


def main(**settings: str) -> Layout:
    return Layout(main=settings)


def sends(*mails: Mail) -> Layout:
    return Layout(mails=mails)


def refuses(*mails: Mail) -> Layout:
    return Layout(refused=mails)
