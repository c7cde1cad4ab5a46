"""Sites that are written in older or less usual ways, or that take international mail."""

from harness.mta import OUTSIDER
from harness.port import IPV6_LOOPBACK, has_ipv6
from harness.site import ALICE, BOB

from .layout import Facts, Layout
from .parts import (ARCHIVE, CAROL, DAVE, SUBMISSION, access, checks, filters, inbound, local, main, refuses, scan,
                    sends, submission, submitted)

_ON_HOLD = Facts(on_hold=True)
_JOERG, _ZOE = "jörg@example.org", "zoë@example.org"
_UTF8_HEADER = "X-Town: Köln\n"
_LATIN1_HEADER = "X-Town: K\udcf6ln\n"

# Its tables are compiled with postmap, as those of most sites are.
_INDEXED = filters("a") + submission(smtpd_sender_restrictions="$mua_sender_restrictions") + Layout(
    main={"smtpd_sender_restrictions": "check_sender_access hash:@etc@/senders",
          "mua_sender_restrictions": "check_sender_access hash:@etc@/users",
          "smtpd_recipient_restrictions": "permit_sasl_authenticated, check_client_access btree:@etc@/clients",
          "virtual_alias_maps": "hash:@etc@/virtual"},
    tables={"senders": "example.net HOLD\nspammer@example.net REJECT", "users": f"{ALICE} BCC {ARCHIVE}",
            "clients": f"127.0.0 FILTER {scan('a')}", "virtual": f"team@example.org {CAROL}"},
) + sends(
    inbound(sender="Dave@Example.NET", to=["team@example.org"],
            facts=Facts(recipients=[CAROL], filters=["a"], on_hold=True)),
    submitted(facts=Facts(recipients=[BOB, ARCHIVE])), local(),
) + refuses(inbound(sender="spammer@example.net"))

_NO_RELAYING = main(smtpd_relay_restrictions="permit_sasl_authenticated, defer_unauth_destination")
_WITHOUT_UTF8 = main(smtputf8_enable="no") + access("sender", "sender", f"{_JOERG} HOLD")

SITES = {
    "indexed tables": _INDEXED,
    **{f"compatibility level {level}": _INDEXED + _NO_RELAYING + main(compatibility_level=level)
       for level in ("0", "2")},
    "restrictions judged at once": main(smtpd_delay_reject="no") + filters("a")
    + submission(smtpd_client_restrictions="", smtpd_sender_restrictions="permit_sasl_authenticated,reject",
                 smtpd_recipient_restrictions=f"check_recipient_access inline:{{{BOB}=HOLD}}")
    + access("helo", "helo", "localhost REJECT")
    + access("sender", "sender", f"{DAVE} FILTER {scan('a')}")
    + sends(inbound(facts=Facts(filters=["a"])),
            submitted(to=[BOB, DAVE], held=[DAVE], facts=_ON_HOLD)),
    "a table in a setting": main(header_checks="regexp:{ {/^Subject: Tes{1,2}t$$/ HOLD for $$$$5} }")
    + sends(inbound(facts=_ON_HOLD)),
    "a service that is written twice": filters("a") + submission() + sends(submitted()) + Layout(
        first_in_master=f"{SUBMISSION}\n  -o content_filter={scan('a')} -o smtpd_milters=unix:gone\n"),
    "an interface whose name has an IPv6 address that is not in use": main(inet_interfaces="localhost")
    + Layout(tables={"hosts": "127.0.0.1 localhost\n2001:db8::1 localhost"}) + sends(inbound(), local()),
    "a strict parser": main(strict_rfc821_envelopes="yes", smtpd_helo_required="yes")
    + sends(local(sender="Web <www@example.org>", to=['"a b"@example.net'], facts=Facts(senders=["www@example.org"]))),
    "DSN arguments": submission() + sends(submitted(
        sender=f"<{ALICE}> RET=HDRS ENVID=a+2Bb BODY=8BITMIME", to=[f"<{BOB}> NOTIFY=NEVER ORCPT=rfc822;b@example.net"],
        body="Köln\n", facts=Facts(senders=[ALICE], recipients=[BOB]))),
    "SMTPUTF8": submission() + access("sender", "sender", "JÖRG@example.org HOLD") + sends(
        submitted(sender=f"<{_JOERG}> SMTPUTF8", to=[_ZOE, BOB], held=[_ZOE], headers=_UTF8_HEADER,
                  facts=Facts(senders=[_JOERG], on_hold=True, has=["with UTF8SMTPSA"])),
        inbound(sender=f"<{DAVE}> SMTPUTF8", to=[_ZOE], facts=Facts(senders=[DAVE], has=["with UTF8SMTP "]))),
    "UTF-8 from the sendmail command": sends(local(sender=_JOERG, to=[_ZOE]), local(headers=_UTF8_HEADER)),
    "UTF-8 that a client does not declare": sends(inbound(headers=_UTF8_HEADER)),
    "UTF-8 on a site without SMTPUTF8": _WITHOUT_UTF8
    + sends(inbound(sender=_JOERG, to=[_ZOE], facts=_ON_HOLD), local(to=[_ZOE], headers=_UTF8_HEADER)),
    "Latin-1 in a header": checks("header_checks", "/^X-Town: K.ln/ HOLD")
    + sends(inbound(headers=_LATIN1_HEADER, facts=_ON_HOLD), local(headers=_LATIN1_HEADER, facts=_ON_HOLD)),
}

if has_ipv6():
    SITES["an IPv6 client"] = (
        main(inet_protocols="all", smtpd_client_restrictions="check_client_access cidr:@etc@/networks")
        + Layout(services={"[::1]:@ipv6@ inet n - n - - smtpd": {}}, tables={"networks": "[::]/127 HOLD"})
        + sends(inbound(way_in="ipv6", source=IPV6_LOOPBACK, facts=Facts(on_hold=True, has=["[IPv6:::1]"])),
                inbound(facts=Facts(has=[OUTSIDER]))))
