"""Sites that have several features at once, chosen at random."""

from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Callable

from harness.client import HELO
from harness.mta import OUTSIDER
from harness.site import ALICE

from .content_checks import spam
from .layout import LOGIN, SENDMAIL, Facts, Layout, Mail
from .name_server import DNS_LIST
from .parts import (CAROL, PICKUP, POSTSCREEN, SCREENED_SMTPD, SMTP, STARTTLS, SUBMISSION, SUBMISSIONS, WAY_BACK,
                    WRAPPER, access, checks, cleanup, filters, local, main, scan, sends, submitted, wrapped)

_ERIN = "erin@example.org"
_COPY = "copy@example.net"
_MAPS_NOTHING = {**WAY_BACK, "receive_override_options": "no_header_body_checks,no_address_mappings,no_milters"}


@dataclass(frozen=True)
class _WayIn:
    service: str
    layout: Layout
    mail: Mail

    def options(self, **options: str) -> Layout:
        return Layout(services={self.service: options})


_WAYS_IN = [
    _WayIn(SMTP, Layout(), Mail()),
    _WayIn(SCREENED_SMTPD, POSTSCREEN, Mail()),
    _WayIn(SUBMISSION, Layout(services={SUBMISSION: STARTTLS}), submitted()),
    _WayIn(SUBMISSIONS, Layout(services={SUBMISSIONS: WRAPPER}), wrapped()),
    _WayIn(PICKUP, Layout(), local()),
]


def random_site(random: Random) -> Layout:
    """Each feature decides one of the facts, so those of any combination are known."""
    way = random.choice(_WAYS_IN)
    layout, facts = way.layout, Facts(recipients=[CAROL, _ERIN])
    # A table acts on the first line that matches, so each action has a place of its own in the message or the session.
    places = _places(way)
    random.shuffle(places)

    def somewhere(action: str) -> Layout:
        return places.pop()(action)

    def once(action: str, header: str, kind: str, key: str) -> Layout:
        """The lists before DATA are run for each recipient, and would add a header or a copy each time."""
        by_header = way.mail.way_in == SENDMAIL or random.random() < 0.5
        return _check("header_checks", header, action) if by_header else _access("data", kind, key, action)

    if random.random() < 0.7:
        layout += filters("a", back=_MAPS_NOTHING) + random.choice(
            [main(content_filter=scan("a")), way.options(content_filter=scan("a")), somewhere(f"FILTER {scan('a')}")])
        facts = replace(facts, filters=["a"])
    if random.random() < 0.4:
        layout += random.choice([somewhere("HOLD"), spam("HOLD")])
        facts = replace(facts, on_hold=True)
    if random.random() < 0.6:
        layout += random.choice([once(f"BCC {_COPY}", "^From:", "helo", HELO), main(always_bcc=_COPY),
                                 main(sender_bcc_maps=f"inline:{{{ALICE}={_COPY}}}"),
                                 main(recipient_bcc_maps=f"inline:{{{CAROL}={_COPY}}}"),
                                 main(virtual_alias_maps=f"inline:{{ {{ {_ERIN} = {_ERIN}, {_COPY} }} }}")])
        facts = replace(facts, recipients=[CAROL, _ERIN, _COPY])
    if random.random() < 0.5:
        layout += once("PREPEND X-Added: yes", "^To:", "client", OUTSIDER)
        facts = replace(facts, has=["X-Added: yes"])
    if random.random() < 0.5:
        layout += checks("header_checks", "/^Subject: (.*)/ REPLACE Subject: [tag] $1")
        facts = replace(facts, has=[*facts.has, "[tag]"])
    if random.random() < 0.5:
        layout += checks(random.choice(["header_checks", "smtp_header_checks"]),
                         "/^Received: from client/ " + random.choice(["IGNORE", "REPLACE Received: from hidden"]))
        facts = replace(facts, shows_client=False)
    if random.random() < 0.5 and way.mail.way_in != SENDMAIL:
        layout += main(smtpd_recipient_restrictions="check_policy_service inet:127.0.0.1:@policy@, "
                                                    f"reject_rbl_client {DNS_LIST}")
        facts = replace(facts, asks=["policy", "dns"])
    if random.random() < 0.5:
        layout += cleanup("own") + way.options(cleanup_service_name="own")

    whole = replace(way.mail, to=[CAROL, _ERIN], headers="X-One: 1\nX-Two: 2\n", facts=facts)
    # Postfix remembers what a DNS list said, so the second message may cause no query.
    return layout + sends(whole, replace(whole, held=[random.choice(whole.to)], facts=replace(facts, asks=[])))


def _places(way: _WayIn) -> list[Callable[[str], Layout]]:
    patterns = [("header_checks", "^X-One:"), ("header_checks", "^X-Two:"), ("header_checks", "^Date:"),
                ("body_checks", "^Hello")]
    keys = [] if way.mail.way_in == SENDMAIL else [("helo", "helo", HELO), ("helo", "client", OUTSIDER),
                                                   ("sender", "sender", ALICE), ("recipient", "recipient", CAROL),
                                                   ("data", "sender", ALICE)]
    if way.mail.login:
        keys.append(("sender", "sasl", f"{LOGIN}@example.org"))
    return [*(partial(_check, *pattern) for pattern in patterns), *(partial(_access, *key) for key in keys)]


def _check(parameter: str, pattern: str, action: str) -> Layout:
    return checks(parameter, f"/{pattern}/ {action}")


def _access(stage: str, kind: str, key: str, action: str) -> Layout:
    return access(stage, kind, f"{key} {action}")
