"""A header is a key as a mail program shows it, however it is encoded."""

import pytest

from harness.config import paced, rule
from harness.message import compose
from harness.site import Site

KEY = "header:subject:grüsse"
ENCODED = "=?utf-8?b?R3LDvMOfZQ==?="
ENCODED_KEY = r"header:subject:=\?utf-8\?b\?r3ldvmofzq==\?="  # as version 0.2.0 spelt it


def send_each(site: Site, *subjects: str) -> list[int]:
    return [site.send(content=compose(subject)).code for subject in subjects]


@pytest.mark.both_mtas
def test_one_subject_in_many_encodings_is_one_key(site: Site) -> None:
    site.start(rule(per="header:Subject", count=1))
    others = ["=?iso-8859-1?q?Gr=FC=DFe?=", "=?utf-8?q?Gr=C3?=\r\n =?utf-8?q?=BC=C3=9Fe?=",
              "=?utf-8?b??= =?UTF-8?Q?GR=C3=9CSSE?=", "Grüße"]
    assert send_each(site, ENCODED, *others, "=?utf-8?q?Gr=C3=B6=C3=9Fe?=") == [250, 451, 451, 451, 451, 250]
    assert [row["used"] for row in site.mailweir.json("usage", KEY)] == [1]


def test_a_freeze_of_a_subject_holds_each_encoding(site: Site) -> None:
    site.start(paced(per="header:Subject", count=1))
    send_each(site, ENCODED, ENCODED)
    site.mailweir.wait_for_queue("paced")
    site.mailweir.output("freeze", KEY)
    send_each(site, "=?iso-8859-1?q?Gr=FC=DFe?=")
    site.mailweir.wait_for_queue("frozen", "frozen")


@pytest.mark.parametrize("frozen, held_under", [(ENCODED_KEY, ENCODED_KEY), ("header:subject:*", KEY)])
def test_a_freeze_that_matches_the_encoded_words_holds_their_mail_once(site: Site, frozen: str,
                                                                       held_under: str) -> None:
    site.start(rule(per="header:Subject", count=9))
    site.mailweir.output("freeze", frozen)
    send_each(site, ENCODED)
    [held] = site.mailweir.wait_for_queue("frozen")
    assert held["holds"] == [{"rule": "(freeze)", "key": held_under}]
    site.mailweir.output("thaw", frozen)
    assert len(site.delivered(1)) == 1


def test_an_override_that_names_the_encoded_words_applies_to_their_mail(site: Site) -> None:
    site.start(rule(per="header:Subject", count=1))
    site.mailweir.output("override", "set", "limit", ENCODED_KEY, "count=3")
    assert send_each(site, *[ENCODED] * 4) == [250, 250, 250, 451]


def test_an_override_of_all_subjects_does_not_tell_encodings_apart(site: Site) -> None:
    site.start(rule(per="header:Subject", count=1))
    site.mailweir.output("override", "set", "limit", "header:subject:*", "count=2")
    assert send_each(site, ENCODED, "Grüße", "=?iso-8859-1?q?Gr=FC=DFe?=") == [250, 250, 451]
