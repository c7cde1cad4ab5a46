"""Sites that rewrite addresses or add to them."""

from harness.mta import OUTSIDER
from harness.site import ALICE, BOB

from .layout import Facts, Layout
from .parts import ARCHIVE, CAROL, DAVE, cleanup, inbound, local, main, sends, submission, submitted

_VERP = main(smtpd_authorized_verp_clients=OUTSIDER) + submission()

SITES = {
    "an alias that keeps its own address": main(virtual_alias_maps="texthash:@etc@/virtual")
    + Layout(tables={"virtual": f"{CAROL} {CAROL}, {ARCHIVE}"})
    + sends(inbound(facts=Facts(recipients=[CAROL, ARCHIVE])),
            local(to=[CAROL], facts=Facts(recipients=[CAROL, ARCHIVE]))),
    "always_bcc": main(always_bcc=ARCHIVE)
    + sends(inbound(facts=Facts(recipients=[CAROL, ARCHIVE])), local(facts=Facts(recipients=[BOB, ARCHIVE]))),
    "always_bcc on submission": submission(cleanup_service_name="copying") + cleanup("copying", always_bcc=ARCHIVE)
    + sends(submitted(facts=Facts(recipients=[BOB, ARCHIVE])), inbound()),
    "a sender rewritten": main(sender_canonical_maps=f"inline:{{{ALICE}=a.smith@example.org}}") + submission()
    + sends(submitted(facts=Facts(senders=["a.smith@example.org"], has=["Alice <alice@"])),
            local(facts=Facts(senders=["a.smith@example.org"], has=["Alice <a.smith@"]))),
    "XVERP": _VERP + sends(
        submitted(sender=f"<{ALICE}> XVERP", to=[BOB, DAVE],
                  facts=Facts(senders=["alice+bob=example.net@example.org", "alice+dave=example.net@example.org"])),
        submitted(sender=f"<{ALICE}> XVERP=-+", facts=Facts(senders=["alice-bob+example.net@example.org"]))),
    "a domain masqueraded": main(masquerade_domains="example.org",
                                 local_header_rewrite_clients="permit_sasl_authenticated") + submission()
    + sends(*(way(sender="www@web.example.org", headers="Cc: erin@web.example.org\n",
                  facts=Facts(senders=["www@example.org"], has=["Cc: erin@example.org"]))
              for way in (submitted, local))),
    "a sender rewritten in steps": main(sender_canonical_maps="inline:{www@example.org=web@example.org}",
                                        canonical_maps=f"inline:{{{ALICE}=www@example.org}}") + submission()
    + sends(*(way(facts=Facts(senders=["www@example.org"])) for way in (submitted, local))),
}
