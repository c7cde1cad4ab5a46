"""Sites on which only some recipients of a message are held."""

from harness.mta import OUTSIDER
from harness.site import ALICE, BOB

from .layout import Facts, Layout
from .parts import ARCHIVE, DAVE, access, checks, filters, local, main, scan, sends, submission, submitted

_BOTH = [BOB, DAVE]
_COPIED = Facts(recipients=[BOB, DAVE, ARCHIVE])


def _each_held(facts: Facts, sender: str = ALICE) -> Layout:
    """A message to Bob and Dave of which Bob's part is held, and one of which Dave's is."""
    return submission() + sends(*(submitted(sender=sender, to=_BOTH, held=[held], facts=facts) for held in _BOTH))


def _copied_once(layout: Layout) -> Layout:
    return layout + _each_held(_COPIED) + sends(local(to=_BOTH, held=[BOB], facts=_COPIED))


_WITH_ALIAS = _copied_once(Layout(main={"virtual_alias_maps": "texthash:@etc@/virtual"},
                                  tables={"virtual": f"{BOB} {BOB}, {ARCHIVE}"}))

SITES = {
    "part of a plain message": _each_held(Facts(has=["with ESMTPSA"])),
    "part with a bare name": sends(
        local(to=["bob", DAVE], held=["bob@*"], facts=Facts(recipients=["bob@mx.example.org", DAVE])),
        local(to=["bob", DAVE], held=[DAVE], facts=Facts(recipients=["bob@mx.example.org", DAVE]))),
    "part with a rewritten address": main(canonical_maps=f"inline:{{{BOB}=robert@example.net}}") + submission() + sends(
        local(to=_BOTH, held=["*ob*@example.net"], facts=Facts(recipients=["robert@example.net", DAVE])),
        submitted(to=_BOTH, held=[BOB], facts=Facts(recipients=["robert@example.net", DAVE]))),
    "part with an alias": _WITH_ALIAS,
    "part without original recipients": main(enable_original_recipient="no") + _WITH_ALIAS,
    "part rewritten without original recipients":
        main(enable_original_recipient="no", canonical_maps=f"inline:{{{BOB}=robert@example.net}}")
        + _each_held(Facts(recipients=["robert@example.net", DAVE])),
    "part with XVERP": main(smtpd_authorized_verp_clients=OUTSIDER) + _each_held(
        Facts(senders=["alice+bob=example.net@example.org", "alice+dave=example.net@example.org"]), f"<{ALICE}> XVERP"),
    "part with a recipient filtered": filters("a") + access("recipient", "recipient", f"{BOB} FILTER {scan('a')}")
    + _each_held(Facts(filters=["a"])),
    "part with a filter for each recipient": filters("a", "b")
    + access("recipient", "recipient", f"{BOB} FILTER {scan('a')}\n{DAVE} FILTER {scan('b')}")
    + _each_held(Facts(filters=["b"])),
    "part with a recipient on hold": access("recipient", "recipient", f"{BOB} HOLD") + _each_held(Facts(on_hold=True)),
    "part with a recipient marked": access("recipient", "recipient", f"{BOB} PREPEND X-For-Bob: yes")
    + _each_held(Facts(has=["X-For-Bob: yes"])),
    "part with always_bcc": _copied_once(main(always_bcc=ARCHIVE)),
    "part with sender_bcc_maps": _copied_once(main(sender_bcc_maps=f"inline:{{{ALICE}={ARCHIVE}}}")),
    "part with recipient_bcc_maps": _copied_once(main(recipient_bcc_maps=f"inline:{{{BOB}={ARCHIVE}}}")),
    "part with a header copied": _copied_once(checks("header_checks", f"/^Subject:/ BCC {ARCHIVE}")),
    "part with a sender copied": access("data", "sender", f"{ALICE} BCC {ARCHIVE}") + _each_held(_COPIED),
    # Setup can no more read this kind of table than one in a database.
    "part copied by a table that cannot be read": _each_held(_COPIED)
    + main(smtpd_data_restrictions=f"check_sender_access unionmap:{{static:{{BCC {ARCHIVE}}}}}"),
    # Postfix runs the sender's list for each recipient, and makes a copy each time.
    "part with a sender copied twice": access("sender", "sender", f"{ALICE} BCC {ARCHIVE}")
    + _each_held(Facts(recipients=[BOB, DAVE, ARCHIVE, ARCHIVE])),
    "part with a recipient copied": access("recipient", "recipient", f"{BOB} BCC {ARCHIVE}") + _each_held(_COPIED),
}
