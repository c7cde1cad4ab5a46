"""The manual has all that the program has, and the program all that the manual shows."""

import os
import re
import shlex
from itertools import groupby
from pathlib import Path
from typing import Iterator

from harness.mailweir import run
from harness.paths import CHECKOUT

PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]


def commands_under(*parent: str) -> Iterator[tuple[str, list[str]]]:
    """Each command with its long options, as --help tells them."""
    options, _, subcommands = run(*parent, "--help").stdout.partition("Subcommands:")
    if not subcommands:
        yield " ".join(parent), re.findall(r"^  (?:-\w,)?(--[\w-]+)", options, re.MULTILINE)
    for name in re.findall(r"^  (\w+) ", subcommands, re.MULTILINE):
        yield from commands_under(*parent, name)


def code_in(page: str) -> str:
    return "\n".join(re.findall(r"`([^`\n]+)`", (CHECKOUT / page).read_text()))


def test_each_command_and_option_is_documented() -> None:
    documented = code_in("docs/commands.md")
    commands = dict(commands_under())
    assert "--dry-run" in commands["queue delete"]
    for command, options in commands.items():
        assert re.search(rf"^{command}\b", documented, re.MULTILINE), command
        assert [option for option in options if option not in documented] == [], command


def test_each_config_key_is_documented() -> None:
    readers = "".join(file.read_text() for file in CHECKOUT.glob("config/**/*.cpp"))
    lists = re.findall(r'(?:\.table\(\s*(?:"\w+",\s*)?|keys\.insert\(keys\.\w+\(\),\s*)\{(.*?)\}', readers, re.DOTALL)
    keys = set(re.findall(r'"(\w+)"', " ".join(lists)))
    keys |= set(re.findall(r'\{LimitKind::\w+, "(\w+)"', (CHECKOUT / "limiter/model/limits.hpp").read_text()))
    assert {"state_dir", "freeze_after", "secret_key_file", "missing", "failure_share"} <= keys
    assert keys - set(re.findall(r"\w+", code_in("docs/configuration.md"))) == set()


def test_each_command_that_the_manual_shows_gets_as_far_as_the_config(tmp_path: Path) -> None:
    blocks = [block for page in PAGES for block in re.findall(r"^```.*?^```", page.read_text(), re.M | re.DOTALL)]
    lines = re.findall(r"^(?:\$ )?(?:sudo )?mailweir (?! *unix )([^|>\n]*)", "\n".join(blocks), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        result = run("--config", tmp_path / "absent.toml", *shlex.split(line, comments=True))
        assert result.returncode == os.EX_CONFIG and "absent.toml" in result.stderr, line


def test_each_link_leads_somewhere() -> None:
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], page


def test_each_folder_includes_only_those_above_it_in_the_architecture() -> None:
    first_table = (CHECKOUT / "docs/architecture.md").read_text().partition("## Promises")[0]
    folders = re.findall(r"^\| `([\w/]+)/` \|", first_table, re.MULTILINE)

    def place_of(file: Path) -> int:
        return next(folders.index(str(folder)) for folder in file.parents if str(folder) in folders)

    # A top-level folder has one run of rows, so no two of them can depend on each other.
    runs = [top for top, _ in groupby(folder.partition("/")[0] for folder in folders)]
    assert len(runs) == len(set(runs)), runs

    sources = [file for folder in folders for file in (CHECKOUT / folder).rglob("*.[ch]pp")]
    assert len(sources) > 100
    for file in sources:
        for header in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
            assert place_of(Path(header)) <= place_of(file.relative_to(CHECKOUT)), (file, header)


def test_each_file_that_uses_fmt_join_includes_the_header_that_has_it_since_fmt_11() -> None:
    sources = [file for folder in CHECKOUT.iterdir() if not folder.name.startswith(("build", "obj-"))
               for file in folder.rglob("*.[ch]pp") if "fmt::join" in file.read_text()]
    assert sources and [file for file in sources if "<fmt/ranges.h>" not in file.read_text()] == []
