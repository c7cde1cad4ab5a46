"""The layouts that popular installers make. Files stand in for their databases, and stubs for their other servers."""

from harness.port import LOOPBACK
from harness.site import ALICE, BOB

from .layout import LOGIN, Facts, Layout
from .name_server import DNS_LIST
from .parts import (ARCHIVE, CAROL, DAVE, FROM_THIS_HOST, PICKUP, POSTSCREEN, SCANNER, SCREENED_SMTPD, STARTTLS,
                    SUBMISSION, SUBMISSIONS, WRAPPER, cleanup, inbound, local, main, refuses, scan, sends, submission,
                    submitted, way_back, wrapped)

_POLICY = "check_policy_service inet:127.0.0.1:@policy@"
_TRUSTED = "permit_mynetworks, permit_sasl_authenticated"
_MAIL_PROGRAM = "User-Agent: Mail 1.0\nX-Originating-IP: 192.0.2.7\n"
_TEAM = "team@example.org"

# What they all have: TLS on offer, an alias, and an owner for each address.
_COMMON = Layout(
    main={"smtpd_tls_security_level": "may", "smtpd_helo_required": "yes", "recipient_delimiter": "+",
          "virtual_alias_maps": "texthash:@etc@/virtual", "smtpd_sender_login_maps": "texthash:@etc@/owners"},
    tables={"virtual": f"{_TEAM} {_TEAM}, {CAROL}", "owners": f"{ALICE} {LOGIN}@example.org"})

_TO_AMAVIS = Layout(services={"scan unix - - n - 2 smtp": {"smtp_send_xforward_command": "yes", "max_use": "20"}})
_FROM_AMAVIS = {**FROM_THIS_HOST, "content_filter": "", "local_recipient_maps": "", "relay_recipient_maps": "",
                "smtpd_restriction_classes": "", "mynetworks": "127.0.0.0/8"}
_AT_ONCE = {"smtpd_delay_reject": "no", "smtpd_client_restrictions": "permit_mynetworks,reject"}
_NO_CHECKS = "no_header_body_checks,no_unknown_recipient_checks"


def _submission_ports(**options: str) -> Layout:
    return Layout(services={SUBMISSION: {**STARTTLS, **options}, SUBMISSIONS: {**WRAPPER, **options}})


# As the README.postfix of amavisd-new has it. Whoever uses this has to start a filter on the port "amavis".
AMAVIS = _TO_AMAVIS + main(content_filter=scan("amavis")) + Layout(services={way_back(): {
    **_FROM_AMAVIS, **_AT_ONCE, "smtpd_data_restrictions": "reject_unauth_pipelining", "smtpd_milters": "",
    "local_header_rewrite_clients": "", "receive_override_options": _NO_CHECKS + ",no_milters"}})

_SCANNED = Facts(filters=["amavis"])
_AMAVIS = AMAVIS + _COMMON + _submission_ports() + Layout(filters={"amavis": "back"}) + sends(
    submitted(facts=_SCANNED), inbound(facts=_SCANNED), local(facts=_SCANNED))

# Two tables choose amavis's port by trust, and each port has its own way back, where addresses are mapped.
_ISPCONFIG_BACK = {**_FROM_AMAVIS, "strict_rfc821_envelopes": "yes", "receive_override_options": _NO_CHECKS}
_ISPCONFIG = _COMMON + _TO_AMAVIS + _submission_ports() + Layout(
    main={"content_filter": "lmtp:[127.0.0.1]:@foreign@", "receive_override_options": "no_address_mappings",
          "smtpd_sasl_auth_enable": "yes", "smtpd_restriction_classes": "greylisting", "greylisting": _POLICY,
          "smtpd_sender_restrictions": f"check_sender_access regexp:@etc@/originating, {_TRUSTED}, "
                                       "reject_non_fqdn_sender, check_sender_access regexp:@etc@/foreign, "
                                       "check_sender_access proxy:texthash:@etc@/senders",
          "smtpd_recipient_restrictions": f"{_TRUSTED}, reject_unauth_destination, reject_rbl_client {DNS_LIST}, "
                                          "check_recipient_access texthash:@etc@/greylisted",
          "header_checks": "regexp:@etc@/empty", "mime_header_checks": "regexp:@etc@/empty",
          "nested_header_checks": "regexp:@etc@/empty", "body_checks": "regexp:@etc@/empty"},
    services={way_back(): _ISPCONFIG_BACK,
              way_back("signed"): {**_ISPCONFIG_BACK, "milter_macro_daemon_name": "ORIGINATING"}},
    tables={"originating": "/^/ FILTER lmtp:[127.0.0.1]:@originating@", "empty": "",
            "foreign": "/^/ FILTER lmtp:[127.0.0.1]:@foreign@", "senders": "spammer@example.net REJECT",
            "greylisted": "example.org greylisting"},
    filters={"foreign": "back", "originating": "signed"},
) + sends(
    submitted(facts=Facts(filters=["originating"])),
    inbound(to=[_TEAM], facts=Facts(filters=["foreign"], recipients=[_TEAM, CAROL], asks=["policy", "dns"])),
    local(facts=Facts(filters=["foreign"])),
) + refuses(inbound(sender="spammer@example.net"))

# Submission has its own port of amavis. Addresses are mapped before the filter, and a policy server sees all mail.
_IREDMAIL = _COMMON + POSTSCREEN + _TO_AMAVIS + _submission_ports(content_filter=scan("originating")) + Layout(
    main={"content_filter": scan("amavis"), "enable_original_recipient": "no", "enable_long_queue_ids": "yes",
          "smtpd_reject_unlisted_sender": "yes", "smtputf8_enable": "no", "header_checks": "pcre:@etc@/empty",
          "body_checks": "pcre:@etc@/empty", "smtpd_command_filter": "pcre:@etc@/empty",
          "sender_bcc_maps": f"inline:{{{ALICE}={ARCHIVE}}}",
          "smtpd_helo_restrictions": f"{_TRUSTED}, check_helo_access pcre:@etc@/helo, reject_unknown_helo_hostname",
          "smtpd_sender_restrictions": f"reject_non_fqdn_sender, reject_unlisted_sender, {_TRUSTED}, "
                                       "check_sender_access pcre:@etc@/empty, reject_unknown_sender_domain",
          "smtpd_recipient_restrictions": f"reject_unlisted_recipient, {_POLICY}, {_TRUSTED}, "
                                          "reject_unauth_destination",
          "smtpd_data_restrictions": "reject_unauth_pipelining", "smtpd_end_of_data_restrictions": _POLICY},
    services={way_back(): {**_FROM_AMAVIS, **_AT_ONCE, "receive_override_options": _NO_CHECKS + ",no_address_mappings"},
              way_back("lists"): {**_FROM_AMAVIS, **_AT_ONCE, "receive_override_options": _NO_CHECKS}},
    tables={"empty": "", "helo": "/^localhost$/ REJECT"},
    filters={"amavis": "back", "originating": "back"},
) + sends(
    submitted(facts=Facts(filters=["originating"], recipients=[BOB, ARCHIVE], asks=["policy"])),
    wrapped(to=[BOB, DAVE], held=[DAVE], facts=Facts(filters=["originating"], recipients=[BOB, DAVE, ARCHIVE])),
    inbound(to=[_TEAM], facts=Facts(filters=["amavis"], recipients=[_TEAM, CAROL], asks=["policy", "dns"])))

# Rspamd is a milter, which one internal port skips. A login's Received: is reworded on the way out.
_MAILCOW = _COMMON + POSTSCREEN + SCANNER + _submission_ports() + Layout(
    main={"mail_name": "Postcow", "compatibility_level": "2", "milter_default_action": "accept",
          "smtpd_sasl_auth_enable": "yes", "smtpd_tls_auth_only": "yes", "smtpd_tls_received_header": "yes",
          "milter_mail_macros": "i {mail_addr} {client_addr} {client_name} {auth_authen}",
          "smtpd_hard_error_limit": "${stress?1}${stress:5}", "smtp_header_checks": "pcre:@etc@/anonymous",
          "smtpd_sender_restrictions": f"reject_authenticated_sender_login_mismatch, {_TRUSTED}, "
                                       "reject_unlisted_sender, reject_unknown_sender_domain",
          "smtpd_data_restrictions": "reject_unauth_pipelining, permit"},
    services={SCREENED_SMTPD: {"smtpd_sasl_auth_enable": "no"},
              "pickup fifo n - n 60 1 pickup": {},
              "@internal@ inet n - n - - smtpd": {"smtpd_client_restrictions": "permit_mynetworks,reject",
                                                  "smtpd_milters": "", "non_smtpd_milters": ""},
              way_back(): {**FROM_THIS_HOST, "content_filter": "", "smtpd_authorized_xforward_hosts": "127.0.0.0/8",
                           "receive_override_options": _NO_CHECKS + ",no_milters"}},
    tables={"anonymous": r"/^Received:.*\(Authenticated sender:.*\(Postcow\) (with .*)/ "
                         "REPLACE Received: from localhost by localhost $1\n/^X-Originating-IP:/ IGNORE"},
) + sends(
    submitted(headers=_MAIL_PROGRAM, facts=Facts(shows_client=False, has=["X-Spam: yes"], lacks=["192.0.2.7"])),
    inbound(tls="starttls", facts=Facts(has=["(Postcow)", "(using TLS"], asks=["dns"])),
    inbound(way_in="internal", source=LOOPBACK, facts=Facts(lacks=["X-Spam"])),
) + refuses(submitted(sender=CAROL))

# amavis for all but pickup. The table that hides the user runs in submission's cleanup, and again on the way out.
_DOCKER_MAILSERVER = _COMMON + POSTSCREEN + SCANNER + _TO_AMAVIS + _submission_ports(
    cleanup_service_name="sender-cleanup", milter_macro_daemon_name="ORIGINATING",
    smtpd_relay_restrictions="permit_sasl_authenticated,reject", smtpd_sender_restrictions="$mua_sender_restrictions",
) + cleanup("sender-cleanup", header_checks="pcre:@etc@/private") + Layout(
    main={"content_filter": scan("amavis"), "smtp_header_checks": "pcre:@etc@/private",
          "smtpd_discard_ehlo_keywords": "silent-discard, dsn",
          "dms_smtpd_sender_restrictions": f"{_TRUSTED}, reject_unknown_sender_domain",
          "smtpd_sender_restrictions": "$dms_smtpd_sender_restrictions",
          "mua_sender_restrictions": "reject_authenticated_sender_login_mismatch, $dms_smtpd_sender_restrictions",
          "smtpd_recipient_restrictions": f"{_TRUSTED}, reject_unauth_destination, {_POLICY}"},
    services={PICKUP: {"content_filter": "", "receive_override_options": "no_header_body_checks"},
              way_back(): {**_FROM_AMAVIS, **_AT_ONCE, "receive_override_options": _NO_CHECKS + ",no_milters"}},
    tables={"private": "/^Received:.*with ESMTPSA/ IGNORE\n/^Received: from.*127.0.0.1/ IGNORE\n"
                       "/^(User-Agent|X-Originating-IP):/ IGNORE"},
    filters={"amavis": "back"},
) + sends(
    wrapped(headers=_MAIL_PROGRAM, facts=Facts(filters=["amavis"], shows_client=False, lacks=["User-Agent"])),
    inbound(facts=Facts(filters=["amavis"], asks=["policy", "dns"])),
    local(facts=Facts(has=["from userid"])))

# No content filter: spampd stands before the mailboxes. Submission's cleanup replaces the first line of Received:.
_MAIL_IN_A_BOX = _COMMON + SCANNER + _submission_ports(
    cleanup_service_name="authclean", smtpd_milters="unix:@etc@/scanner",
) + cleanup("authclean", header_checks="pcre:@etc@/outgoing", nested_header_checks="") + Layout(
    main={"relay_domains": "", "virtual_mailbox_domains": "example.org", "virtual_mailbox_maps": "static:mailbox",
          "virtual_transport": "lmtp:[127.0.0.1]:@spampd@", "smtpd_tls_received_header": "yes",
          "smtpd_sasl_authenticated_header": "no",
          "smtpd_sender_restrictions": "reject_non_fqdn_sender, reject_unknown_sender_domain, "
                                       f"reject_authenticated_sender_login_mismatch, reject_rhsbl_sender {DNS_LIST}",
          "smtpd_recipient_restrictions": f"{_TRUSTED}, reject_rbl_client {DNS_LIST}=127.0.0.[2..11], {_POLICY}"},
    tables={"outgoing": r"/^Received:[^\n]*(.*)/ REPLACE Received: from a-user (mx.example.org [192.0.2.1])$1"
                        "\n/^(User-Agent|X-Originating-IP):/ IGNORE"},
    filters={"spampd": "sink"},
) + sends(
    submitted(headers=_MAIL_PROGRAM, facts=Facts(shows_client=False, has=["from a-user"], lacks=["User-Agent"])),
    inbound(facts=Facts(filters=["spampd"], asks=["policy", "dns"])),
    local(facts=Facts(has=["X-Spam: yes"])))

# Submission reaches amavis before the queue. The installer's master.cf has this proxy filter, which setup refuses.
MODOBOA = _COMMON + POSTSCREEN + SCANNER + _TO_AMAVIS + submission(
    smtpd_relay_restrictions="permit_sasl_authenticated,reject", milter_macro_daemon_name="ORIGINATING",
    smtpd_sender_restrictions="reject_sender_login_mismatch", smtpd_proxy_filter="inet:[127.0.0.1]:@originating@",
) + Layout(
    main={"content_filter": scan("amavis"), "smtpd_sasl_auth_enable": "yes", "smtpd_tls_auth_only": "yes",
          "milter_default_action": "accept", "smtpd_tls_received_header": "yes",
          "smtpd_recipient_restrictions": f"{_POLICY}, {_TRUSTED}, check_recipient_access texthash:@etc@/empty, "
                                          "reject_unauth_destination"},
    services={way_back(): {**_FROM_AMAVIS, **_AT_ONCE, "smtpd_milters": "", "local_header_rewrite_clients": "",
                           "smtpd_authorized_xforward_hosts": "127.0.0.0/8",
                           "receive_override_options": _NO_CHECKS}},
    tables={"empty": ""},
    filters={"amavis": "back", "originating": "back"},
) + sends(submitted(facts=Facts(filters=["originating"], asks=["policy"])),
          inbound(facts=Facts(filters=["amavis"], asks=["policy"])), local(facts=Facts(filters=["amavis"])))

# A gateway without logins. Its own servers send to an internal port. Each direction has a port of one LMTP filter.
PROXMOX = POSTSCREEN + Layout(
    main={"content_filter": "scan:127.0.0.1:@inbound@", "smtpd_helo_required": "yes", "recipient_delimiter": "+",
          "smtpd_sender_restrictions": "permit_mynetworks, reject_non_fqdn_sender, "
                                       "check_client_access cidr:@etc@/clients, "
                                       "check_sender_access regexp:@etc@/welcome",
          "smtpd_recipient_restrictions": "permit_mynetworks, reject_unauth_destination, reject_non_fqdn_recipient, "
                                          f"check_sender_access regexp:@etc@/welcome, {_POLICY}"},
    services={"scan unix - - n - 2 lmtp": {"lmtp_send_xforward_command": "yes", "disable_dns_lookups": "yes"},
              "@internal@ inet n - n - - smtpd": {**FROM_THIS_HOST, "content_filter": "scan:127.0.0.1:@outbound@"},
              SCREENED_SMTPD: {"receive_override_options": "no_address_mappings",
                               "smtpd_discard_ehlo_keywords": "silent-discard,dsn", "mynetworks": "127.0.0.1/32"},
              way_back(): {**_FROM_AMAVIS, "smtpd_authorized_xforward_hosts": "127.0.0.0/8"}},
    tables={"clients": "192.0.2.0/24 OK", "welcome": r"/^friend@example\.net$/ OK"},
    filters={"inbound": "back", "outbound": "back"},
) + sends(inbound(facts=Facts(filters=["inbound"], asks=["policy"])),
          inbound(way_in="internal", source=LOOPBACK, sender=ALICE, to=[BOB], facts=Facts(filters=["outbound"])),
          local(facts=Facts(filters=["inbound"])))

# Two tables choose amavis's port by trust. The site's own mail then passes a signing service, and amavis once more.
_ZIMBRA_BACK = {**_FROM_AMAVIS, **_AT_ONCE, "smtpd_milters": "", "virtual_alias_maps": "",
                "smtpd_authorized_xforward_hosts": "127.0.0.0/8", "smtpd_sasl_auth_enable": "no",
                "receive_override_options": _NO_CHECKS + ",no_address_mappings"}
_ZIMBRA = _COMMON + POSTSCREEN + _TO_AMAVIS + _submission_ports(
    content_filter=scan("originating"), milter_macro_daemon_name="ORIGINATING", smtpd_recipient_restrictions="",
    smtpd_relay_restrictions="permit_sasl_authenticated,reject",
) + Layout(
    main={"content_filter": scan("foreign"), "smtpd_sasl_auth_enable": "yes", "smtpd_tls_auth_only": "yes",
          "smtpd_client_restrictions": "reject_unauth_pipelining",
          "smtpd_sender_restrictions": f"check_sender_access regexp:@etc@/originating, {_TRUSTED}, "
                                       "permit_tls_clientcerts, check_sender_access regexp:@etc@/foreign",
          "smtpd_recipient_restrictions": f"reject_non_fqdn_recipient, {_TRUSTED}, reject_unlisted_recipient, "
                                          "reject_non_fqdn_sender, permit",
          "smtpd_relay_restrictions": f"{_TRUSTED}, reject_unauth_destination"},
    services={SCREENED_SMTPD: {"content_filter": scan("signing")},
              way_back("signing"): {**_ZIMBRA_BACK, "content_filter": scan("signed"),
                                    "smtpd_milters": "unix:@etc@/scanner"},
              way_back(): _ZIMBRA_BACK},
    tables={"originating": f"/^/ FILTER {scan('originating')}", "foreign": f"/^/ FILTER {scan('foreign')}"},
    filters={"foreign": "back", "originating": "signing", "signed": "back"},
) + sends(submitted(facts=Facts(filters=["originating", "signed"], has=["X-Spam: yes"])),
          inbound(to=[_TEAM], facts=Facts(filters=["foreign"], recipients=[_TEAM, CAROL])),
          local(facts=Facts(filters=["foreign"])))

SITES = {"amavis": _AMAVIS, "ISPConfig": _ISPCONFIG, "iRedMail": _IREDMAIL, "mailcow": _MAILCOW,
         "docker-mailserver": _DOCKER_MAILSERVER, "Mail-in-a-Box": _MAIL_IN_A_BOX, "Proxmox": PROXMOX,
         "Zimbra": _ZIMBRA}
