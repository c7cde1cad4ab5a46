"""Sites whose access tables route mail."""

from harness.client import HELO
from harness.mta import OUTSIDER
from harness.port import LOOPBACK
from harness.site import ALICE, BOB

from .layout import LOGIN, Facts, Layout
from .name_server import DNS_LIST, HOST_NAME
from .parts import (ARCHIVE, CAROL, DAVE, access, filters, inbound, local, main, refuses, scan, sends, submission,
                    submitted)

_A = Facts(filters=["a"])
_ON_HOLD = Facts(on_hold=True)
_FILTER = f"FILTER {scan('a')}"
_OTHER = "erin@example.net"

SITES = {
    # The sendmail command passes no access table, whatever its sender.
    "a sender on hold": access("sender", "sender", f"{DAVE} HOLD")
    + sends(inbound(facts=_ON_HOLD), inbound(sender=_OTHER), local(sender=DAVE)),
    "a sender redirected": access("sender", "sender", f"{DAVE} REDIRECT {ARCHIVE}")
    + sends(inbound(facts=Facts(recipients=[ARCHIVE]))),
    "a sender copied": access("sender", "sender", f"{DAVE} BCC {ARCHIVE}")
    + sends(inbound(facts=Facts(recipients=[CAROL, ARCHIVE]))),
    "a sender discarded": access("sender", "sender", f"{DAVE} DISCARD")
    + sends(inbound(facts=Facts(recipients=[], reaches_mailweir=False)), inbound(sender=_OTHER)),
    "a sender refused": access("sender", "sender", f"{DAVE} REJECT\n{_OTHER} HOLD")
    + sends(local(sender=DAVE), inbound(sender=_OTHER, facts=_ON_HOLD)) + refuses(inbound()),
    "a sender marked": access("sender", "sender", f"{DAVE} PREPEND X-Sender-Class: known")
    + sends(inbound(facts=Facts(has=["X-Sender-Class: known"]))),
    "a client filtered": filters("a") + access("client", "client", f"{OUTSIDER} {_FILTER}")
    + sends(inbound(facts=_A), inbound(source=LOOPBACK)),
    "a network on hold": main(smtpd_client_restrictions="cidr:@etc@/networks")
    + Layout(tables={"networks": "127.0.0.2/31 HOLD"}) + sends(inbound(facts=_ON_HOLD), inbound(source=LOOPBACK)),
    # Without the delay, Postfix judges the client before there is a message, and skips the action.
    "a client judged at connect": access("client", "client", f"{OUTSIDER} HOLD") + main(smtpd_delay_reject="no")
    + filters("a") + access("sender", "sender", f"{DAVE} {_FILTER}") + sends(inbound(facts=_A)),
    "a HELO name on hold": access("helo", "helo", f"{HELO} HOLD") + sends(inbound(facts=_ON_HOLD), local()),
    "a recipient filtered": filters("a") + access("recipient", "recipient", f"{CAROL} {_FILTER}")
    + sends(inbound(facts=_A), inbound(to=["erin@example.org"])),
    "a recipient on hold in the relay list": access("relay", "recipient", f"{CAROL} HOLD")
    + main(smtpd_relay_restrictions="permit_mynetworks, reject_unauth_destination") + sends(inbound(facts=_ON_HOLD)),
    "a login on hold": submission() + access("sender", "sasl", f"{LOGIN}@example.org HOLD")
    + sends(submitted(facts=_ON_HOLD), inbound(sender=ALICE)),
    "a sender on hold at DATA": access("data", "sender", f"{DAVE} HOLD") + sends(inbound(facts=_ON_HOLD)),
    "a sender filtered at the end of data": filters("a") + access("end_of_data", "sender", f"{DAVE} {_FILTER}")
    + sends(inbound(facts=_A)),
    "an OK before a hold": access("recipient", "sender", f"{DAVE} OK") + access("recipient", "client", "127 HOLD")
    + sends(inbound(), inbound(sender=_OTHER, facts=_ON_HOLD)),
    "a table of submission's own": submission(smtpd_sender_restrictions="$mua_sender_restrictions")
    + main(mua_sender_restrictions=f"check_sender_access inline:{{ {{ {ALICE} = BCC {ARCHIVE} }} }}")
    + sends(submitted(facts=Facts(recipients=[BOB, ARCHIVE])), inbound(sender=ALICE)),
    "restriction classes": filters("a") + access("recipient", "recipient", f"{CAROL} watched\nerin@example.org trusted")
    + access("recipient", "client", "127 HOLD")
    + main(smtpd_restriction_classes="watched, trusted", trusted="permit",
           watched="reject_non_fqdn_sender, check_sender_access regexp:@etc@/watched")
    + Layout(tables={"watched": f"/^dave@/ {_FILTER}"})
    + sends(inbound(facts=Facts(filters=["a"], on_hold=True)), inbound(to=["erin@example.org"])),
    "parts of an address as keys": main(recipient_delimiter="+")
    + access("sender", "sender", f"example.com hold for review\n{DAVE} HOLD\nerin@ HOLD\n<> HOLD")
    + sends(*(inbound(sender=sender, facts=_ON_HOLD) for sender in ("a@b.example.com", "Dave+x@example.net", _OTHER)),
            inbound(sender="<>", facts=Facts(on_hold=True, senders=[""]))),
    "a DUNNO before a domain on hold": access("sender", "sender", f"{DAVE} DUNNO\nexample.net HOLD")
    + sends(inbound(), inbound(sender=_OTHER, facts=_ON_HOLD)),
    "restrictions in a table": submission() + access("sender", "client", "127 HOLD") + Layout(
        main={"smtpd_sender_restrictions": "check_sender_access texthash:@etc@/domains"},
        tables={"domains": f"example.org permit_sasl_authenticated, reject\nexample.net reject_rbl_client {DNS_LIST}"})
    + access("sender", "helo", f"{HELO} BCC {ARCHIVE}")
    + sends(submitted(facts=_ON_HOLD), inbound(facts=Facts(on_hold=True, recipients=[CAROL, ARCHIVE], asks=["dns"]))),
    "a client's name on hold": main(smtpd_peername_lookup="yes") + access("client", "client", "dsl.example HOLD")
    + sends(inbound(facts=Facts(on_hold=True, has=[f"({HOST_NAME} [{OUTSIDER}])"], asks=["dns"]))),
    "a client's reverse name on hold": main(smtpd_peername_lookup="yes")
    + access("client", "reverse_client_hostname", f"{HOST_NAME} HOLD")
    + sends(inbound(facts=_ON_HOLD), inbound(source="127.0.0.3", facts=Facts(on_hold=True, has=["(unknown ["]))),
}
