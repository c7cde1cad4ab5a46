"""How fast the milter follows a log, against how fast Postfix can write one.

Postfix relays mail with the milter in place, and a tenth of it bounces. Its log is then written again all at once. The
milter knows whose mail each line is, and counts each outcome for a login and for reports.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Iterator

from harness.client import Client
from harness.config import paced, table
from harness.mailweir import Mailweir
from harness.message import compose
from harness.mta import Wiring
from harness.postfix import Postfix
from harness.sink import Sink

from .figures import Bounds, Figure, Sizes
from .rig import CLIENTS, Rig, require, seconds_until


def _submit(port: int, numbers: range) -> None:
    with Client(port, login="alice") as client:
        for number in numbers:
            client.send("alice@example.org", [f"<reader{number}@example.net> NOTIFY=NEVER"], compose())


def feedback(sizes: Sizes) -> Iterator[Figure]:
    messages = sizes.newsletter
    with Rig(in_memory=True) as rig:
        receiver = rig.parts.enter_context(closing(Sink()))
        receiver.rcpt_replies = {f"reader{number}@example.net": "550 5.7.1 The message has been found to be spam"
                                 for number in range(0, messages, 10)}
        receiver.start()
        wiring = Wiring(rig.folder / "mta", rig.socket, receiver.port, False)
        postfix = rig.parts.enter_context(closing(Postfix(wiring)))
        postfix.start()
        mailweir = Mailweir(rig.folder, rig.socket, postfix.group, postfix.reinjection_address)
        rig.parts.callback(mailweir.close)
        followed = rig.write("mail.log", "")
        mailweir.configure(table("queue", min_free=0), table("feedback", log=str(followed), reports=True),
                           paced(per="user", failures=messages, recipients=10 * messages, back_off=True))
        mailweir.start("milter", "delayq")

        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda first: _submit(postfix.port.number, range(first, messages, CLIENTS)), range(CLIENTS)))
        seconds_until(postfix.is_idle, "Postfix to relay the mail", 0.05)
        writing = time.monotonic() - start
        seconds_until(lambda: postfix.log().count(": removed") == messages, "Postfix to log it", 0.05)
        log = postfix.log()

        def outcomes() -> int:
            return int(mailweir.json("usage", "user:alice@example.org")[-1]["outcomes"])

        followed.write_text(log)
        reading = seconds_until(lambda: outcomes() >= messages, "the milter to follow the log", 0.02)
        require(outcomes() == messages, "an outcome has counted twice")
    lines = log.count("\n")
    yield Figure("Postfix writes", lines / writing, "lines/s")
    yield Figure("the milter follows", lines / reading, "lines/s")
    yield Figure("following / writing", writing / reading, "×", at_least=Bounds(10, 8))
