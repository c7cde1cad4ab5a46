"""Sites that keep their users' addresses out of Received:."""

from .layout import Facts, Layout
from .parts import checks, cleanup, inbound, local, main, sends, submission, submitted

_HIDDEN = Facts(shows_client=False)
_REPLACED = Facts(shows_client=False, has=["Received: from hidden"])


def own_cleanup(lines: str) -> Layout:
    """Submission has header_checks that other mail has not."""
    return (submission(cleanup_service_name="private") + cleanup("private", header_checks="pcre:@etc@/private")
            + Layout(tables={"private": lines}))


SITES = {
    "every Received ignored": own_cleanup("/^Received:/ IGNORE") + sends(submitted(facts=_HIDDEN), inbound(), local()),
    "every Received replaced": own_cleanup("/^Received:/ REPLACE Received: from hidden")
    + sends(submitted(facts=_REPLACED), inbound()),
    "ESMTPSA ignored": own_cleanup("/^Received:.*with ESMTPSA/ IGNORE")
    + sends(submitted(headers="Received: from phone by laptop\n", facts=Facts(shows_client=False, has=["from phone"]))),
    "ESMTPSA replaced": own_cleanup(r"/^Received:.*(by \S+ \S+ with ESMTPSA.*)/ REPLACE Received: from hidden $1")
    + sends(submitted(facts=_REPLACED), inbound()),
    "logins ignored in main.cf": checks("header_checks", r"/^Received:.*\(Authenticated sender:/ IGNORE") + submission()
    + sends(submitted(facts=_HIDDEN), inbound()),
    "TLS clients ignored": checks("header_checks", r"/^Received:.*\(using TLS/ IGNORE")
    + submission(smtpd_tls_received_header="yes") + sends(submitted(facts=_HIDDEN), inbound()),
    "logins ignored on the way out": checks("smtp_header_checks", "/^Received:.*with ESMTPSA/ IGNORE") + submission()
    + sends(submitted(facts=_HIDDEN), inbound()),
    "the sendmail command ignored": checks("header_checks", r"/^Received: by .*\(Postfix, from userid/ IGNORE")
    + sends(local(facts=Facts(lacks=["Received:"])), inbound()),
    "the sendmail command replaced":
        checks("header_checks", r"/^Received: by .* (\(Postfix, from userid [0-9]+.*)/ REPLACE Received: by hidden $1")
        + sends(local(facts=Facts(has=["by hidden"], lacks=["mx.example.org"])), inbound()),
    "no login in Received": main(smtpd_sasl_authenticated_header="no") + submission()
    + sends(submitted(facts=Facts(shows_login=False, has=["with ESMTPSA"]))),
}
