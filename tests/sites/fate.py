"""What became of a message, without what differs between any two: ids, dates, and the marks of a hold."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from harness.client import HELO
from harness.mta import OUTSIDER
from harness.sink import Delivery

from .content_filter import STAMP
from .layout import LOGIN, SENDMAIL, Mail

_CLIENT = {"address": OUTSIDER, "helo": HELO, "login": LOGIN}

_VARYING_IN_RECEIVED = [
    (r"\s+", " "),
    (r" \(held by mailweir\)", ""),
    (r"\bid [\w-]+", "id ID"),
    (r"\w{3}, \d+ \w{3} \d{4} [\d:]+ [+-]\d{4}( \(\w+\))?", "DATE"),
    # Postfix tells a milter neither of these.
    (r" key-exchange (?:[^()]|\([^()]*\))*", ""),
    (r", from userid \w+", ""),
]


@dataclass(frozen=True, order=True)
class Copy:
    """What one recipient got."""

    recipient: str
    sender: str
    arguments: list[str]  # of its MAIL and RCPT commands
    on_hold: bool
    filters: list[str]
    shows: list[str]  # of the client
    # A milter is not told where Postfix's own Received: stands among the other headers, so these are two lists.
    received: list[str]
    headers: list[str]
    body: str
    content: bytes = field(compare=False, repr=False)


@dataclass(frozen=True)
class Fate:
    copies: list[Copy]
    clients_told_to_filters: set[str]

    def outline(self) -> list[str]:
        """A line for each fact, for a readable difference."""
        lines = [f"a filter was told of {address}" for address in sorted(self.clients_told_to_filters)]
        for copy in self.copies:
            lines += [f"to {copy.recipient} from {copy.sender}", f"arguments: {copy.arguments}",
                      f"on hold: {copy.on_hold}", f"filters: {copy.filters}", f"shows: {copy.shows}", *copy.received,
                      *map(repr, copy.headers), *copy.body.split("\r\n")]
        return lines


def copies_in(delivery: Delivery, on_hold: bool, in_parts: bool) -> list[Copy]:
    head, _, body = _text(delivery.content).partition("\r\n\r\n")
    headers = [header for header in re.split(r"\r\n(?![ \t])", head) if not header.startswith("X-Mailweir-Attempt:")]
    received = [_plain_received(header, in_parts) for header in headers if header.startswith("Received:")]
    others = [_plain(header) for header in headers if not header.startswith("Received:")]
    filters = [header.split()[1] for header in reversed(headers) if header.startswith(STAMP + ":")]
    shows = [name for name, text in _CLIENT.items() if text in head]
    return [Copy(recipient, delivery.sender, _arguments(delivery, recipient), on_hold, filters, shows, received, others,
                 body, delivery.content)
            for recipient in delivery.recipients]


def check_facts(mail: Mail, fate: Fate) -> None:
    facts = mail.facts
    assert [copy.recipient for copy in fate.copies] == sorted(mail.to if facts.recipients is None else facts.recipients)
    assert {copy.sender for copy in fate.copies} == set(facts.senders or [mail.sender]) or facts.recipients == []
    known = {"address": mail.source == OUTSIDER, "helo": True, "login": mail.login and facts.shows_login}
    shows = [name for name in _CLIENT if known[name] and facts.shows_client and mail.way_in != SENDMAIL]
    for copy in fate.copies:
        assert (copy.filters, copy.on_hold, copy.shows) == (list(facts.filters), facts.on_hold, shows)
        counts = {text: _text(copy.content).count(text) for text in (*facts.has, *facts.lacks)}
        assert counts == dict.fromkeys(facts.has, 1) | dict.fromkeys(facts.lacks, 0), _text(copy.content)


def _arguments(delivery: Delivery, recipient: str) -> list[str]:
    """ORCPT is decoded to its address, which Postfix encodes in one way for SMTP mail and in another for pickup's."""
    def decoded(argument: str) -> str:
        if not argument.startswith("ORCPT="):
            return argument
        address = re.sub(r"\\x\{(\w+)\}", lambda code: chr(int(code[1], 16)), argument.partition(";")[2])
        return "ORCPT=" + unquote(address.replace("%", "%25").replace("+", "%")).replace('"', "")

    return [decoded(argument) for argument in delivery.mail_arguments + delivery.rcpt_arguments[recipient]]


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _plain_received(header: str, in_parts: bool) -> str:
    for pattern, replacement in _VARYING_IN_RECEIVED:
        header = re.sub(pattern, replacement, header)
    # Postfix names a recipient who is the only one, as that of a part may be.
    return re.sub(r" for <[^>]*>", "", header) if in_parts else header


def _plain(header: str) -> str:
    """A signature covers the time at which it was made."""
    return re.sub(r"\b(t|b)=[^;]*", r"\1=", header) if header.startswith("DKIM-Signature:") else header
