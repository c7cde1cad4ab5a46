"""Alice sends a burst through a real Postfix, and mailweir paces it. Run it with examples/demo."""

import signal
import sys
import textwrap
import time
from contextlib import closing

from harness.message import compose
from harness.sink import Delivery
from harness.site import ALICE, BOB, Site

PERIOD = 2  # seconds
CAP = 8
BURST = 10

RULES = f"""\
[[rule]]
name = "pace"           # Each login's mail leaves at one message in {PERIOD} s. The rest waits.
per = "user"
count = 1
period = "{PERIOD}s"
action = "quarantine"

[[rule]]
name = "cap"            # Past {CAP} messages an hour, the client has to try later.
per = "user"
count = {CAP}
period = "1h"
action = "tempfail"
"""


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}")


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "  "))


def require(claim: bool, failure: str) -> None:
    if not claim:
        sys.exit(f"\nThe demo failed: {failure}.")


def send_burst(site: Site) -> list[bytes]:
    """Returns the messages that Postfix took."""
    taken = []
    with site.connect(login="alice") as client:
        for number in range(1, BURST + 1):
            content = compose(f"message {number}", body="Grüße!\r\n.\r\nThat line was one dot.\r\n".encode())
            holds = len(site.mailweir.events("hold"))
            reply = client.send(f"<{ALICE}> BODY=8BITMIME", [BOB], content).reply
            if reply.code == 250:
                taken.append(content)
                fate = "held" if len(site.mailweir.events("hold")) > holds else "accepted"
            else:
                require(reply.code == 451, f"unexpected reply {reply}")
                fate = "tempfailed"
            show(f"message {number:<2}  {fate:<10}  {reply}")
    require(len(taken) == CAP, f"{len(taken)} messages were taken, not {CAP}")
    return taken


def watch_arrivals(site: Site, sent: list[bytes], began: float) -> list[Delivery]:
    for position, original in enumerate(sent):
        mail = site.sink.wait_for(position + 1)[position]
        elapsed = mail.arrived - began
        require(mail.subject == f"message {position + 1}", f"{mail.subject} came out of order")
        require(elapsed >= position * PERIOD, f"{mail.subject} came early")
        require((mail.sender, mail.recipients) == (ALICE, [BOB]), f"{mail.subject} has another envelope")
        require(mail.content.endswith(b"\r\n" + original), f"{mail.subject} was changed")
        show(f"{elapsed:5.1f} s  {mail.subject}  unchanged")
    site.mailweir.wait_for_queue()
    return site.delivered()


def demonstrate(site: Site) -> None:
    print(f"A private Postfix, mailweir and a receiving server run on loopback, in {site.folder}.")
    site.start(RULES)

    heading("The rules")
    show(RULES)

    heading(f"Alice logs in and sends {BURST} messages at once")
    began = time.monotonic()
    sent = send_burst(site)

    heading("$ mailweir queue list")
    show(site.mailweir.output("queue", "list"))

    heading("The receiving server gets")
    require(len(watch_arrivals(site, sent, began)) == len(sent), "a message came twice")

    queue_id = site.mailweir.events("hold")[0].queue_id
    heading(f"$ grep {queue_id} mailweir.log")
    show("\n".join(line for line in site.mailweir.log().splitlines() if queue_id in line))

    heading(f"All {len(sent)} messages arrived once each, unchanged, in order, and at one in {PERIOD} s.")


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, frame: sys.exit(128 + received))  # unwinds, and so cleans up
    with closing(Site()) as site:
        demonstrate(site)


if __name__ == "__main__":
    main()
