"""Delivery reports (RFC 3464) and complaints (RFC 5965), as receivers write them."""


def _report(kind: str, fields: str, message_id: str, to: str) -> bytes:
    return f"""\
From: mailer-daemon@example.net
Subject: A report
Content-Type: multipart/report; report-type={kind};
\tboundary="part"
MIME-Version: 1.0

--part
Content-Type: text/plain

Some words for a person.

--part
Content-Type: message/{kind}

{fields}

--part
Content-Type: message/rfc822

To: {to}
Message-ID: {message_id}
Subject: News

Hello.

--part--
""".replace("\n", "\r\n").encode()


def delivery_report(message_id: str, *recipients: str, reply: str = "550 5.1.1 No such user",
                    action: str = "failed") -> bytes:
    blocks = [f"Final-Recipient: rfc822; {to}\nAction: {action}\nStatus: 5.0.0\nDiagnostic-Code: smtp; {reply}"
              for to in recipients]
    return _report("delivery-status", "\n\n".join(["Reporting-MTA: dns; mx.example.net", *blocks]), message_id, "all:;")


def complaint(message_id: str, recipient: str, kind: str = "abuse") -> bytes:
    fields = f"Feedback-Type: {kind}\nUser-Agent: Loop/1.0\nVersion: 1\nOriginal-Rcpt-To: <{recipient}>"
    return _report("feedback-report", fields, message_id, recipient)
