"""A Redis that is far away slows the limiter down, and must not stop it."""

from contextlib import closing
from typing import Iterator

import pytest

from harness.config import hold_all, paced, store
from harness.lossy_link import LossyLink
from harness.message import compose
from harness.redis import Redis
from harness.site import BOB, Site
from harness.wait import wait_until

KEYS = 100
DELAY = 0.04  # so that a round trip for each key takes twice as long as the sidecar waits for the milter


@pytest.fixture
def link(redis: Redis) -> Iterator[LossyLink]:
    with closing(LossyLink(redis.port)) as link:
        yield link


def send_from_each_key(site: Site) -> None:
    with site.connect() as client:
        for number in range(KEYS):
            assert client.send(f"user{number}@example.org", [BOB], compose()).code == 250


def test_other_mail_leaves_while_many_full_keys_are_asked_about(site: Site, link: LossyLink) -> None:
    mailweir = site.mailweir
    site.start(store(f"redis://{link.port.address}"), paced(per="sender", count=1),
               hold_all(0, when={"sender": ["late@example.org"]}))
    send_from_each_key(site)
    send_from_each_key(site)
    mailweir.wait_for_queue(*["paced"] * KEYS)
    link.delay = DELAY
    mailweir.stop("milter")
    mailweir.start("milter")
    outages = len(mailweir.events("milter_down"))
    site.send("late@example.org")
    assert site.delivered(KEYS + 1)[-1].sender == "late@example.org"
    assert len(mailweir.events("milter_down")) <= outages + 1  # the sidecar may only now notice the restart


def test_neither_a_long_command_nor_many_late_charges_make_the_milter_seem_down(site: Site, link: LossyLink) -> None:
    mailweir = site.mailweir
    site.start(store(f"redis://{link.port.address}"), hold_all(),
               paced(per="sender", count=1000, ramp={"over": "1d"}, when={"known": False}))
    send_from_each_key(site)
    mailweir.stop("milter")
    mailweir.output("queue", "release", "--all", "--yes")
    site.delivered(KEYS)
    link.delay = DELAY
    mailweir.start("milter")
    wait_until(lambda: len(mailweir.json("usage", "sender:@example.org")) == KEYS, "all releases to be counted")
    assert len(mailweir.events("milter_down")) == 1
