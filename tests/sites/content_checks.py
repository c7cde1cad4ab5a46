"""Sites whose header_checks, and the tables of that kind, route or edit mail."""

from harness.site import BOB

from .layout import Facts, Layout
from .parts import (ARCHIVE, CAROL, PICKUP, SCANNER, checks, filters, inbound, local, refuses, scan, sends, submission,
                    submitted)

_ON_HOLD = Facts(on_hold=True)
_FLAGGED = "X-Flag: yes\n"

MULTIPART = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=part\n"
ATTACHMENT = '--part\nContent-Type: application/zip; name="bill.zip"\n\nUEsK\n--part--\n'
_FORWARDED = "--part\nContent-Type: message/rfc822\n\nSubject: Inner\nReceived: from inner\n\nHello.\n--part--\n"


def _flag(action: str) -> Layout:
    return checks("header_checks", f"/^X-Flag: yes/ {action}")


def spam(action: str) -> Layout:
    return SCANNER + checks("milter_header_checks", f"/^X-Spam: yes/ {action}")


SITES = {
    "a header on hold": _flag("HOLD")
    + sends(inbound(headers=_FLAGGED, facts=_ON_HOLD), local(headers=_FLAGGED, facts=_ON_HOLD), inbound()),
    "a header copied": _flag(f"BCC {ARCHIVE}")
    + sends(inbound(headers=_FLAGGED, facts=Facts(recipients=[CAROL, ARCHIVE])),
            local(headers=_FLAGGED, facts=Facts(recipients=[BOB, ARCHIVE]))),
    "a header filtered": filters("a") + _flag(f"FILTER {scan('a')}")
    + sends(inbound(headers=_FLAGGED, facts=Facts(filters=["a"])), inbound()),
    "a header redirected": _flag(f"REDIRECT {ARCHIVE}")
    + sends(inbound(headers=_FLAGGED, facts=Facts(recipients=[ARCHIVE], reaches_mailweir=False))),
    "a header discarded": _flag("DISCARD")
    + sends(inbound(headers=_FLAGGED, facts=Facts(recipients=[], reaches_mailweir=False))),
    "a header that ends all checks": _flag("PASS")
    + sends(inbound(headers=_FLAGGED, facts=Facts(reaches_mailweir=False)), inbound()),
    "a header prepended": checks("header_checks", "/^Subject:/ PREPEND X-Seen: yes")
    + sends(inbound(facts=Facts(has=["X-Seen: yes"])), local(facts=Facts(has=["X-Seen: yes"]))),
    "a header prepended to Received": checks("header_checks", "/^Received:/ PREPEND X-Seen: yes")
    + sends(inbound(facts=Facts(has=["X-Seen: yes"]))),
    "a header replaced": checks("header_checks", "/^Subject: (.*)/ REPLACE Subject: [outside] $1")
    + sends(inbound(facts=Facts(has=["Subject: [outside] Test"]))),
    "a header replaced by one that is refused":
        checks("header_checks", "/^X-Flag:/ REPLACE X-Ours: 1\n/^X-Ours:/ REJECT")
        + sends(inbound(headers=_FLAGGED, facts=Facts(has=["X-Ours: 1"]))) + refuses(inbound(headers="X-Ours: 1\n")),
    "a milter's header that clients may not send": SCANNER + checks("header_checks", "/^X-Spam:/ IGNORE")
    + sends(inbound(headers="X-Spam: no\n", facts=Facts(has=["X-Spam: yes"], lacks=["X-Spam: no"]))),
    "no header checks on submission and pickup": _flag("HOLD")
    + submission(receive_override_options="no_header_body_checks")
    + Layout(services={PICKUP: {"receive_override_options": "no_header_body_checks"}})
    + sends(submitted(headers=_FLAGGED), local(headers=_FLAGGED), inbound(headers=_FLAGGED, facts=_ON_HOLD)),
    "a body line on hold": checks("body_checks", "/^Hello/ HOLD") + sends(inbound(facts=_ON_HOLD)),
    "a body line filtered": filters("a") + checks("body_checks", f"/^Hello/ FILTER {scan('a')}")
    + sends(inbound(facts=Facts(filters=["a"]))),
    "body lines edited": checks("body_checks", "/^(Hello.*)/ REPLACE $1 Again.\n/^Bye/ PREPEND Regards.")
    + sends(inbound(body="Hello.\nBye.\n", facts=Facts(has=["Again.", "Regards."]))),
    "an attachment on hold": checks("mime_header_checks", r"/name=.*\.zip/ HOLD")
    + sends(inbound(headers=MULTIPART, body=ATTACHMENT, facts=_ON_HOLD), inbound()),
    "an attachment renamed": checks("mime_header_checks", '/^(Content-Type:.*name=".*)"/ REPLACE ${1}.txt"')
    + sends(inbound(headers=MULTIPART, body=ATTACHMENT, facts=Facts(has=['"bill.zip.txt"']))),
    "a forwarded message on hold": checks("nested_header_checks", "/^Subject: Inner/ HOLD")
    + sends(inbound(headers=MULTIPART, body=_FORWARDED, facts=Facts(on_hold=True, has=["Received: from inner"]))),
    "headers edited on the way out": checks("smtp_header_checks", "/^Subject:/ PREPEND X-Out: yes\n/^X-Flag:/ IGNORE")
    + sends(inbound(headers=_FLAGGED, facts=Facts(has=["X-Out: yes"], lacks=["X-Flag"]))),
    "spam on hold": spam("HOLD") + sends(inbound(facts=_ON_HOLD), local(facts=_ON_HOLD)),
    "spam redirected": spam(f"REDIRECT {ARCHIVE}") + sends(inbound(facts=Facts(recipients=[ARCHIVE]))),
    "spam filtered": filters("a") + spam(f"FILTER {scan('a')}") + sends(inbound(facts=Facts(filters=["a"]))),
    "spam on hold without header checks": spam("HOLD") + submission(receive_override_options="no_header_body_checks")
    + sends(submitted(facts=_ON_HOLD)),
    "spam quarantined by the milter": SCANNER
    + sends(inbound(headers="Subject: virus\n", facts=Facts(on_hold=True, reaches_mailweir=False))),
}
