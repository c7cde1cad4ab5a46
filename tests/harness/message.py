"""Test messages, with every header that an MTA would otherwise add."""

from email.utils import formatdate, make_msgid

_LINE = b"x" * 898 + b"\r\n"


def compose(subject: str = "Test", *, headers: bytes = b"", body: bytes = b"Hello.\r\n") -> bytes:
    return (
        "From: Alice <alice@example.org>\r\n"
        "To: Bob <bob@example.net>\r\n"
        f"Date: {formatdate()}\r\n"
        f"Message-ID: {make_msgid(domain='example.org')}\r\n"
        f"Subject: {subject}\r\n"
    ).encode() + headers + b"\r\n" + body


def of_size(size: int) -> bytes:
    """A message of exactly this many bytes."""
    head = compose(body=b"")
    lines, rest = divmod(size - len(head) - 2, len(_LINE))
    return head + _LINE * lines + b"x" * rest + b"\r\n"
