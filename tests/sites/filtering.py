"""Sites with content filters, and the many ways to write a filter's way back."""

from harness.port import LOOPBACK
from harness.site import BOB

from .layout import Facts, Layout, Settings
from .parts import (ARCHIVE, CAROL, FROM_THIS_HOST, PICKUP, SMTP, WAY_BACK, filters, inbound, local, main, scan, sends,
                    submission, submitted, way_back)

_A, _B = Facts(filters=["a"]), Facts(filters=["b"])
_MAPPED_LATER = filters("a") + main(content_filter=scan("a"), receive_override_options="no_address_mappings")
_OWN_AND_ARCHIVE = Facts(filters=["a"], recipients=[CAROL, ARCHIVE])

# Two tables that match every sender, with the trusted clients let through between them.
_BY_TRUST = filters("a", "b") + Layout(
    main={"smtpd_sender_restrictions": "check_sender_access regexp:@etc@/ours, permit_mynetworks, "
                                       "permit_sasl_authenticated, check_sender_access regexp:@etc@/theirs"},
    tables={"ours": f"/^/ FILTER {scan('a')}", "theirs": f"/^/ FILTER {scan('b')}"})


def _only_port_25_filtered(back: Settings) -> Layout:
    return (filters("a", back={**FROM_THIS_HOST, **back}) + Layout(services={SMTP: {"content_filter": scan("a")}})
            + sends(inbound(facts=_A), local()))


SITES = {
    "a filter in main.cf": filters("a") + main(content_filter=scan("a")) + submission()
    + sends(submitted(facts=_A), inbound(facts=_A), local(facts=_A)),
    "a filter on submission": filters("a") + submission(content_filter=scan("a"))
    + sends(submitted(facts=_A), inbound(), local()),
    "another filter on submission": filters("a", "b") + main(content_filter=scan("b"))
    + submission(content_filter=scan("a")) + sends(submitted(facts=_A), inbound(facts=_B)),
    "no filter on submission": filters("a") + main(content_filter=scan("a")) + submission(content_filter="")
    + sends(submitted(), inbound(facts=_A)),
    "no filter on pickup": filters("a") + main(content_filter=scan("a"))
    + Layout(services={PICKUP: {"content_filter": ""}}) + sends(local(), inbound(facts=_A)),
    "a filter on pickup": filters("a") + Layout(services={PICKUP: {"content_filter": scan("a")}})
    + sends(local(facts=_A), inbound()),
    "two filters in a row": filters("a", back={**WAY_BACK, "content_filter": scan("b")})
    + main(content_filter=scan("a")) + Layout(services={way_back("last"): WAY_BACK}, filters={"b": "last"})
    + sends(inbound(facts=Facts(filters=["a", "b"]))),
    "a filter chosen by trust": _BY_TRUST + submission()
    + sends(submitted(facts=_A), inbound(facts=_B), inbound(source=LOOPBACK, facts=_A), local()),
    "a filter chosen by login on port 25": _BY_TRUST + main(smtpd_sasl_auth_enable="yes")
    + sends(submitted(way_in="smtp", tls="none", facts=_A), inbound(facts=_B)),
    "an alias mapped after the filter": _MAPPED_LATER + main(virtual_alias_maps="texthash:@etc@/virtual")
    + Layout(tables={"virtual": f"{CAROL} {CAROL}, {ARCHIVE}"})
    + sends(inbound(facts=_OWN_AND_ARCHIVE), local(to=[CAROL], facts=_OWN_AND_ARCHIVE)),
    "always_bcc after the filter": _MAPPED_LATER + main(always_bcc=ARCHIVE) + sends(inbound(facts=_OWN_AND_ARCHIVE)),
    "always_bcc after submission's filter": filters("a") + main(always_bcc=ARCHIVE)
    + submission(content_filter=scan("a"), receive_override_options="no_address_mappings")
    + sends(submitted(facts=Facts(filters=["a"], recipients=[BOB, ARCHIVE])),
            inbound(facts=Facts(recipients=[CAROL, ARCHIVE]))),
    "always_bcc before the filter": main(content_filter=scan("a"), always_bcc=ARCHIVE)
    + filters("a", back={**WAY_BACK, "receive_override_options": "no_address_mappings"})
    + sends(inbound(facts=_OWN_AND_ARCHIVE)),
    "a way back that only clears the filter": _only_port_25_filtered({"content_filter": ""}),
    "a way back without recipient checks":
        _only_port_25_filtered({"receive_override_options": "no_unknown_recipient_checks"}),
    "a way back without header checks": _only_port_25_filtered({"receive_override_options": "no_header_body_checks"}),
    "a way back that takes XFORWARD": _only_port_25_filtered({"smtpd_authorized_xforward_hosts": "127.0.0.0/8"}),
    "a way back without milters": _only_port_25_filtered({"smtpd_milters": ""}),
    "a way back on a bare port": main(content_filter=scan("a")) + Layout(
        services={"scan unix - - n - 2 smtp": {}, "@back@ inet n - n - - smtpd": WAY_BACK}, filters={"a": "back"},
        mails=[inbound(facts=_A)]),
}
