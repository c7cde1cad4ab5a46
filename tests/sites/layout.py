"""What a site is made of.

In its settings and tables, @etc@ stands for the folder of the tables, and any other @name@ for the number of a port.
"""

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from harness.client import Tls
from harness.mta import OUTSIDER
from harness.site import ALICE, BOB

LOGIN = "sales+eu"  # It is in no address, so a header that has it gives the login away.
SENDMAIL = "sendmail"

Settings = Mapping[str, str]


@dataclass(frozen=True)
class Facts:
    """What becomes of a message that is not held. It proves that the site's settings are in force."""

    recipients: Sequence[str] | None = None  # one for each copy; None is as addressed
    senders: Sequence[str] | None = None  # of all copies together; None is as sent
    filters: Sequence[str] = ()
    on_hold: bool = False  # in Postfix's hold queue
    shows_client: bool = True  # its address, HELO name and login, as far as it has them
    shows_login: bool = True
    has: Sequence[str] = ()  # texts that each copy has just once
    lacks: Sequence[str] = ()
    asks: Sequence[str] = ()  # "policy" and "dns"
    # Not so if Postfix discards it or redirects it for a header, or an earlier milter quarantines it.
    reaches_mailweir: bool = True


@dataclass(frozen=True)
class Mail:
    way_in: str = "smtp"  # the name of a port, or SENDMAIL
    tls: Tls = "none"
    login: str | None = None
    source: str = OUTSIDER
    sender: str = ALICE
    to: Sequence[str] = (BOB,)
    held: Sequence[str] = ()  # a pattern for each recipient that mailweir holds; none holds them all
    headers: str = ""
    body: str = "Hello.\n"
    size: int | None = None  # in place of headers and body
    facts: Facts = Facts()


@dataclass(frozen=True)
class Layout:
    """What a site adds to a bare Postfix, which has smtpd on the port "smtp" and passes all mail to "sink"."""

    main: Settings = field(default_factory=dict)
    services: Mapping[str, Settings] = field(default_factory=dict)  # a line of master.cf, and its -o options
    tables: Mapping[str, str] = field(default_factory=dict)
    filters: Mapping[str, str] = field(default_factory=dict)  # the port of each, and the port that it passes mail to
    mails: Sequence[Mail] = ()
    refused: Sequence[Mail] = ()  # with mailweir as without it
    first_in_master: str = ""  # text for the top of master.cf, as it is typed

    def __add__(self, other: "Layout") -> "Layout":
        """A setting that both have becomes a list, and a table that both have gets the lines of both."""
        services = {line: _join(self.services.get(line, {}), other.services.get(line, {}), ",")
                    for line in {**self.services, **other.services}}
        return Layout(_join(self.main, other.main, ", "), services, _join(self.tables, other.tables, "\n"),
                      {**self.filters, **other.filters}, [*self.mails, *other.mails], [*self.refused, *other.refused],
                      self.first_in_master + other.first_in_master)


def _join(first: Settings, second: Settings, separator: str) -> Settings:
    return {**first, **second, **{name: first[name] + separator + second[name]
                                  for name in first if name in second and first[name] != second[name]}}
