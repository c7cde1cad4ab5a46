"""Config and list files as editors and people really save them."""

import os
from typing import Callable

import pytest

from harness.config import rule
from harness.site import Site

RULE = rule(always=True, action="reject", exempt={"sender": ["file:list"]})
LIST = "boss@example.org\n@partner.example\n"
SENDERS = ["boss@example.org", "a@partner.example", "b@example.org"]

STYLES: dict[str, Callable[[str], str]] = {
    "no last line end": lambda text: text.rstrip("\n"),
    "blanks and mixed line ends": lambda text: "\n\n\t" + text.replace("\n", " \t\r\n\n  "),
    "comments": lambda text: text.replace("\n", " # Grüße\n"),
}
LIST_STYLES: dict[str, Callable[[str], str]] = {
    **STYLES,
    "pasted from a web page": lambda text: "\u200b" + text.replace("\n", "\u00a0\n\u00a0"),
    "two Windows files joined": lambda text: "\ufeff" + text.replace("\n", "\r\n\ufeff", 1),
}


def test_they_read_like_clean_ones(site: Site) -> None:
    (site.folder / "list").write_text(LIST)
    site.start(RULE)
    clean = site.mailweir.config_file.read_text()
    for name, style in LIST_STYLES.items():
        (site.folder / "list").write_bytes(style(LIST).encode())
        site.mailweir.config_file.write_bytes(STYLES.get(name, str)(clean).encode())
        site.mailweir.output("reload")
        assert [site.send(sender).code for sender in SENDERS] == [250, 250, 550], name


@pytest.mark.parametrize("file", ["list", "mailweir.toml"])
def test_utf_16_is_refused_with_the_way_out(site: Site, file: str) -> None:
    (site.folder / "list").write_text(LIST)
    site.mailweir.configure(RULE)
    path = site.folder / file
    path.write_bytes(path.read_text().encode("utf-16"))
    check = site.mailweir.command("check")
    assert check.returncode == os.EX_CONFIG
    assert f"{path}:1: " in check.stderr and "save the file as UTF-8" in check.stderr
