"""A request from a program of another version is refused, and touches nothing.

The real command talks to the real sidecar, through a link that changes its request as another version would have it.
"""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Callable, Iterator

import pytest

from harness.config import hold_all
from harness.mailweir import run
from harness.site import Site
from harness.wait import TIMEOUT

Change = Callable[[bytes], bytes]


@pytest.fixture(scope="module")
def holding() -> Iterator[Site]:
    with closing(Site()) as site:
        site.start(hold_all())
        site.burst(2)
        site.mailweir.wait_for_queue("manual", "manual")
        yield site


def read_frame(peer: socket.socket) -> bytes:
    length = int.from_bytes(peer.recv(4, socket.MSG_WAITALL), "big")
    with peer.makefile("rb", buffering=0) as stream:
        frame = b""
        while len(frame) < length and (piece := stream.read(length - len(frame))):
            frame += piece
    return frame


def write_frame(peer: socket.socket, frame: bytes) -> None:
    peer.sendall(len(frame).to_bytes(4, "big") + frame)


def delete_through_link(site: Site, change: Change) -> subprocess.CompletedProcess[str]:
    """Asks to delete the mail of a login that has none."""
    folder = site.folder / "link"
    folder.mkdir(exist_ok=True)
    (folder / "delayq.ctl").unlink(missing_ok=True)
    (folder / "mailweir.toml").write_text(f'state_dir = "{folder}"\n')
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as thread:
        listener.bind(str(folder / "delayq.ctl"))
        listener.listen()
        listener.settimeout(TIMEOUT)
        command = thread.submit(run, "--config", folder / "mailweir.toml", "queue", "delete", "--user", "nobody", "-y")
        with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as sidecar:
            sidecar.connect(str(site.mailweir.state_dir / "delayq.ctl"))
            while request := read_frame(client):
                write_frame(sidecar, change(request))
                write_frame(client, read_frame(sidecar))
        return command.result()


def without_selector(request: bytes) -> bytes:
    """The selection's map has 22 members."""
    return request.replace(b"\xa9selection\xde\x00\x16", b"\xa9selection\xde\x00\x15").replace(
        b"\xa4user\xa6nobody", b"")


CHANGES: dict[str, tuple[Change, str]] = {
    "no version": (lambda request: request.partition(b" ")[2], "another version"),
    "a later version": (lambda request: b"9" + request, "another version"),
    "an unknown selector": (lambda request: request.replace(b"\xa4user", b"\xa4whom"), "unknown member whom"),
    "a missing selector": (without_selector, "lacks a member"),
    "an unknown action": (lambda request: request.replace(b"\xa6remove", b"\xa6shreds"), "unknown name shreds"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_request_that_is_not_understood_touches_nothing(holding: Site, name: str) -> None:
    change, reason = CHANGES[name]
    result = delete_through_link(holding, change)
    assert len(holding.mailweir.queue()) == 2
    assert result.returncode == os.EX_PROTOCOL and reason in result.stderr and "restart" in result.stderr


def test_a_process_without_versions_cannot_take_a_request_for_one_that_it_knows(holding: Site) -> None:
    """Such a process takes the whole first line for the name, and answers an unknown name with exit code 76."""
    first_lines = set()

    def note(request: bytes) -> bytes:
        first_lines.add(request.partition(b"\n")[0])
        return request

    assert delete_through_link(holding, note).stdout == "Deleted 0 messages.\n"
    assert first_lines == {b"2 mail"}
