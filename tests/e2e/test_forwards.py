"""Mail that an alias forwards, after the milter, counts towards its provider."""

import json
from functools import partial

import pytest

from harness.config import hold_all, paced, rule
from harness.dns import BIGMAIL, Dnsmasq
from harness.monitor import Monitor
from harness.mta import OUTSIDER, Wiring
from harness.named_hop import NamedPostfix, NamedSendmail, feedback, send_to, wait_for_outcomes
from harness.postfix_admin import PostfixAdmin
from harness.site import Site
from harness.wait import wait_until

ALIAS, HOME = "alumna@mx.example.org", "alumna@one.example"


class ForwardingPostfix(NamedPostfix):
    def __init__(self, wiring: Wiring, alias: str = ALIAS) -> None:
        super().__init__(wiring)
        self._alias = alias

    def _main_cf(self) -> str:
        return super()._main_cf() + f"virtual_alias_maps = inline:{{{self._alias}={HOME}}}\n"


ON_POSTFIX = pytest.mark.site(make_mta=ForwardingPostfix)
SENDMAIL = partial(NamedSendmail, aliases=f"alumna: {HOME}\n")


def used(site: Site, key: str) -> dict[str, int]:
    return {row["rule"]: row["used"] for row in site.mailweir.json("usage", key)}


def forward(site: Site, times: int) -> None:
    for _ in range(times):
        assert site.send("friend@example.net", [ALIAS], source=OUTSIDER).code == 250


def forwards_use_up_the_pace(site: Site, *sections: str) -> None:
    site.start(*sections, feedback(site), paced(per="provider", recipients=4, when={"provider": [BIGMAIL]}),
               rule("refuse", per="provider", recipients=2, when={"provider": [BIGMAIL]}))
    send_to(site, "reader@one.example")
    forward(site, 3)
    wait_for_outcomes(site, sent=4, forwarded=3)
    assert "3 of those forwarded by an alias" in site.mailweir.output("providers")
    # Outsiders decide how much is forwarded, so it must not get the site's own mail refused.
    wait_until(lambda: used(site, f"provider:{BIGMAIL}") == {"pace": 4, "refuse": 1}, "the forwards to be charged")
    assert send_to(site, "reader@one.example") == 250
    site.mailweir.wait_for_queue("paced")


@ON_POSTFIX
def test_on_postfix(site: Site, each_store: str, dns: Dnsmasq, monitor: Monitor) -> None:
    forwards_use_up_the_pace(site, each_store, dns.section(), monitor.section)
    assert monitor.scrape()[f"provider_forwarded_total{{provider={BIGMAIL}}}"] == 3


@pytest.mark.site(make_mta=SENDMAIL)
def test_on_sendmail(site: Site, dns: Dnsmasq) -> None:
    forwards_use_up_the_pace(site, dns.section())


@ON_POSTFIX
def test_a_forward_counts_once_though_it_was_held_and_deferred(site: Site) -> None:
    site.sink.rcpt_replies[HOME] = "450 4.2.0 Not now"
    site.start(feedback(site), hold_all(0), paced(per="recipient_domain", recipients=9))
    forward(site, 1)
    wait_for_outcomes(site, deferred=1, forwarded=0)
    del site.sink.rcpt_replies[HOME]
    site.mta.run_queue()
    wait_for_outcomes(site, sent=1, forwarded=1)
    wait_until(lambda: used(site, "recipient_domain:one.example") == {"pace": 1}, "the forward to be charged")


@pytest.mark.site(make_mta=partial(ForwardingPostfix, alias="old-name@one.example"))
def test_a_recipient_that_is_rewritten_within_its_domain_is_not_charged_twice(site: Site) -> None:
    site.start(feedback(site), paced(per="recipient_domain", recipients=9))
    send_to(site, "old-name@one.example")
    wait_for_outcomes(site, sent=1, forwarded=0)
    assert used(site, "recipient_domain:one.example") == {"pace": 1}


@ON_POSTFIX
@pytest.mark.usefixtures("postfix_commands")
def test_doctor_says_how_much_is_forwarded_unpaced(site: Site) -> None:
    site.start(feedback(site), paced(per="recipient_domain", recipients=9))
    forward(site, 2)
    wait_for_outcomes(site, forwarded=2)
    printed = site.mailweir.command("doctor", "--mta-config", str(PostfixAdmin(site).folder), "--json").stdout
    [found] = [one for one in map(json.loads, printed.splitlines()) if one["check"] == "forwards"]
    assert found["status"] == "warning" and f"Most went to {BIGMAIL}: 2 of its 2" in found["detail"]
