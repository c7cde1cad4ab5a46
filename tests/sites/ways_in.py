"""Sites that differ in how mail comes in, and in what they accept."""

from harness.port import LOOPBACK
from harness.postfix import postfix_version

from .layout import Facts, Layout
from .name_server import DNS_LIST
from .parts import (CAROL, POSTSCREEN, SCANNER, SCREENED_SMTPD, SUBMISSIONS, WRAPPER, cleanup, filters, inbound, local,
                    main, refuses, scan, sends, submission, submitted, wrapped)

_SPACING = "X-Tight:one\nX-Wide:   two\nX-Tab:\tthree\nX-Folded:\n four\n\tfive\nX-Empty:\n"
_PLAIN_SPACING = "X-Usual: one\nX-Wide:   two\nX-Folded: four\n\tfive\n"
# Postfix's limit is on its queue file, in which newer versions record more of the session.
_LARGEST_SUBMITTED = 18900 if postfix_version() < (3, 10) else 18800
_POLICY = "check_policy_service inet:127.0.0.1:@policy@"

SITES = {
    "bare": submission() + sends(
        submitted(headers=_SPACING, facts=Facts(has=["with ESMTPSA", "X-Tight:one"])),
        inbound(facts=Facts(has=["with ESMTP "])),
        inbound(to=[CAROL, "erin@example.org"], facts=Facts(lacks=["for <"])),
        local(headers=_SPACING, facts=Facts(has=["from userid"]))),
    "wrapper-mode TLS": filters("a") + Layout(services={SUBMISSIONS: {**WRAPPER, "content_filter": scan("a")}}) + sends(
        wrapped(facts=Facts(filters=["a"], has=["with ESMTPSA"])), inbound()),
    "TLS in Received": main(smtpd_tls_received_header="yes", smtpd_tls_security_level="may") + submission() + sends(
        submitted(facts=Facts(has=["(using TLS"])), inbound(tls="starttls", facts=Facts(has=["with ESMTPS "]))),
    "a host name of its own": main(mail_name="Courier") + submission(myhostname="smtp.example.org") + sends(
        submitted(facts=Facts(has=["by smtp.example.org (Courier)"]))),
    "postscreen": POSTSCREEN + filters("a") + submission()
    + Layout(services={SCREENED_SMTPD: {"content_filter": scan("a")}})
    + sends(inbound(facts=Facts(filters=["a"])), submitted()),
    "an earlier milter": SCANNER + main(milter_macro_defaults="site=one")
    + sends(inbound(facts=Facts(has=["X-Spam: yes"])), local(facts=Facts(has=["X-Spam: yes"]))),
    "milter protocol 2": main(milter_protocol="2") + submission() + sends(
        submitted(headers=_PLAIN_SPACING, facts=Facts(has=["X-Wide:   two", "Subject: Test"])),
        local(headers=_PLAIN_SPACING, facts=Facts(has=["X-Wide:   two", "Subject: Test"]))),
    "a larger size on submission": main(message_size_limit="20000") + cleanup("roomy", message_size_limit="90000")
    + submission(message_size_limit="90000", cleanup_service_name="roomy")
    + sends(submitted(size=60000)) + refuses(inbound(size=60000)),
    "just under the size limit": main(message_size_limit="20000") + submission()
    + sends(submitted(size=_LARGEST_SUBMITTED), local(size=19400)) + refuses(submitted(size=19500)),
    "unlisted senders": main(smtpd_reject_unlisted_sender="yes", relay_recipient_maps=f"inline:{{{CAROL}=x}}")
    + sends(local(sender="www-data@example.org")) + refuses(inbound(sender="www-data@example.org")),
    "unlisted recipients": main(relay_recipient_maps=f"inline:{{{CAROL}=x}}")
    + sends(local(to=["nobody@example.org"])) + refuses(inbound(to=["nobody@example.org"])),
    "logins own their addresses": submission(smtpd_sender_restrictions="reject_sender_login_mismatch")
    + main(smtpd_sender_login_maps="inline:{alice@example.org=sales+eu@example.org}")
    + sends(submitted()) + refuses(submitted(sender=CAROL)),
    "a policy server": main(smtpd_recipient_restrictions=_POLICY, smtpd_end_of_data_restrictions=_POLICY) + submission()
    + sends(inbound(facts=Facts(asks=["policy"])), submitted(facts=Facts(asks=["policy"])), local()),
    "DNS lists": main(smtpd_client_restrictions=f"reject_rbl_client {DNS_LIST}=127.0.0.[2..11]",
                      smtpd_helo_restrictions=f"reject_rhsbl_helo {DNS_LIST}, reject_unknown_helo_hostname",
                      smtpd_sender_restrictions="reject_unknown_sender_domain",
                      smtpd_recipient_restrictions=f"warn_if_reject reject_rhsbl_sender {DNS_LIST}")
    + sends(inbound(facts=Facts(asks=["dns"])), inbound(source=LOOPBACK, facts=Facts(asks=["dns"]))),
    "a policy server and a DNS list in a class": filters("a")
    + main(smtpd_restriction_classes="strict", smtpd_recipient_restrictions="check_client_access static:strict",
           strict=f"{_POLICY}, reject_rbl_client {DNS_LIST}, check_sender_access static:{{FILTER {scan('a')}}}")
    + sends(inbound(facts=Facts(filters=["a"], asks=["policy", "dns"]))),
}
