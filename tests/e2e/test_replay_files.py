"""The forms in which logs reach replay."""

import gzip
import json
import lzma
import os
import pty
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from harness.config import rule
from harness.maillog import FORMATS, NOON, Line, repeated, written
from harness.mailweir import run
from harness.paths import PROGRAM
from harness.postfix import Postfix
from harness.replay import log_of_one_message, replay
from harness.sendmail import Sendmail
from harness.site import Site
from harness.wait import TIMEOUT

LIMIT = rule(per="user", count=2)
TIMES = [0, 60, 120, 7200]  # The third is refused.


@pytest.fixture(scope="module", params=[Postfix, Sendmail])
def message(request: pytest.FixtureRequest) -> list[Line]:
    with closing(Site(request.param)) as site:
        site.start()
        return log_of_one_message(site)


@pytest.fixture(autouse=True)
def in_utc(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def config(tmp_path: Path) -> Path:
    return save(tmp_path / "mailweir.toml", LIMIT.encode())


def save(path: Path, content: bytes, modified: datetime = NOON + timedelta(days=1)) -> Path:
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    os.utime(path, (modified.timestamp(),) * 2)
    return path


@pytest.mark.parametrize("style", FORMATS)
def test_each_style_of_time_is_read(message: list[Line], style: str, tmp_path: Path) -> None:
    found = replay([save(tmp_path / "log", written(repeated(message, TIMES), style))], LIMIT)
    assert [found.logs[field] for field in ("from", "to", "messages", "not_understood")] == [
        "2024-03-05T12:00:00Z", "2024-03-05T14:00:00Z", 4, 0]
    assert (found.rules["limit"]["refused"], found.rules["limit"]["first_hit"]) == (1, "2024-03-05T12:02:00Z")


def test_rotated_files_are_read_in_any_order_across_a_year_end(message: list[Line], tmp_path: Path) -> None:
    lines = repeated(message, range(0, 12 * 600, 600), datetime(2023, 12, 31, 23, 5, tzinfo=timezone.utc))
    # Each cut is in the middle of a message, and the second file holds midnight.
    cuts = [0, *(count * len(message) + len(message) // 2 for count in (3, 7, 9)), len(lines)]
    files = [save(tmp_path / name, written(lines[start:end], "classic"), lines[end - 1].time)
             for name, start, end in zip(["log.10.gz", "log.2.gz", "log.1", "log"], cuts, cuts[1:])]
    whole = replay(lines, LIMIT)
    assert (whole.logs["messages"], whole.logs["to"]) == (12, "2024-01-01T00:55:00Z")
    assert replay(sorted(files), LIMIT) == replay(files[::-1], LIMIT) == whole


def test_overlapping_files_are_merged_and_a_line_in_both_counts_once(message: list[Line], tmp_path: Path) -> None:
    ours = repeated(message, [0, 120])
    theirs = [replace(line, host="other") for line in repeated(message, [60, 7200])]
    found = replay([save(tmp_path / name, written(lines))
                    for name, lines in {"mail.log": ours, "mail.info": ours, "other.log": theirs}.items()], LIMIT)
    assert (found.logs["messages"], found.logs["repeated_lines"]) == (4, len(ours))
    assert found.rules["limit"]["first_hit"] == "2024-03-05T12:02:00Z"


def test_the_hour_that_comes_twice_is_two_hours(message: list[Line], tmp_path: Path,
                                                monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TZ", "Europe/Berlin")
    lines = repeated(message, range(0, 4 * 3600, 1200), datetime(2023, 10, 28, 23, tzinfo=timezone.utc))
    local = [replace(line, time=line.time.astimezone(ZoneInfo("Europe/Berlin"))) for line in lines]
    found = replay([save(tmp_path / "log", written(local, "classic"))], LIMIT)
    assert (found, list(found.peaks().values())) == (replay(lines, LIMIT), [3])


def test_a_file_that_was_saved_on_windows_reads_like_a_clean_one(message: list[Line], tmp_path: Path) -> None:
    lines = repeated(message, TIMES)
    content = b"\xef\xbb\xbf" + written(lines).replace(b"\n", b" \r\n\r\n").rstrip()
    assert replay([save(tmp_path / "log", content)], LIMIT) == replay(lines, LIMIT)


def test_other_lines_are_counted_and_change_nothing(message: list[Line], tmp_path: Path) -> None:
    damaged = [replace(line, text=line.text.replace("size=", "size=x")) for line in message if "size=" in line.text]
    content = b"".join([b"-- Boot 0123 --\n", written([replace(line, program="dovecot") for line in message]),
                        b"x" * 200_000 + b"\n", written(damaged), b"\0" * 100, written(repeated(message, TIMES)),
                        written(repeated(message[:1], [3600]))])
    found = replay([save(tmp_path / "log", content)], LIMIT)
    assert [found.logs[field] for field in ("messages", "unrelated_lines", "not_understood", "out_of_order")] == [
        4, len(message), 2, 1]
    assert found.logs["first_not_understood"] == f"{tmp_path}/log:{len(message) + 2}"


def test_a_gzipped_log_is_read_from_a_pipe(message: list[Line], config: Path) -> None:
    result = subprocess.run([PROGRAM, "-c", config, "replay", "--json", "-"], capture_output=True, check=True,
                            input=gzip.compress(written(repeated(message, TIMES))), timeout=TIMEOUT)
    assert (json.loads(result.stdout.splitlines()[0])["messages"], result.stderr) == (4, b"")


def test_progress_is_shown_on_a_terminal_and_wiped(message: list[Line], config: Path, tmp_path: Path) -> None:
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        subprocess.run([PROGRAM, "-c", config, "replay", save(tmp_path / "log", written(message))],
                       stdout=subprocess.DEVNULL, stderr=stderr, check=True, timeout=TIMEOUT)
        progress = b""
        while progress.count(b"\r\x1b[K") < 2:
            progress += shown.read(1000)
    assert b"Replaying: 100%" in progress and progress.endswith(b"\r\x1b[K")


def test_input_that_cannot_be_replayed_is_an_error_that_names_the_cause(message: list[Line], config: Path,
                                                                        tmp_path: Path) -> None:
    log = written(repeated(message, TIMES))
    cases = [
        (tmp_path / "missing", os.EX_NOINPUT, f"there is no file {tmp_path}/missing"),
        (tmp_path, os.EX_NOINPUT, "is a folder"),
        (save(tmp_path / "cut", gzip.compress(log)[:-20]), os.EX_DATAERR, "cut is a truncated gzip file"),
        (save(tmp_path / "log.xz", lzma.compress(log)), os.EX_DATAERR, "plain or gzipped"),
        (save(tmp_path / "wide", log.decode().encode("utf-16")), os.EX_DATAERR, "must be UTF-8"),
        (save(tmp_path / "empty", b""), os.EX_DATAERR, "show no mail"),
        (save(tmp_path / "joined", written(repeated(message, [86400, 0]))), os.EX_DATAERR,
         f"joined:{len(message) + 1}: the time goes back"),
    ]
    for path, code, cause in cases:
        result = run("-c", config, "replay", path)
        assert (result.returncode, result.stdout) == (code, "") and cause in result.stderr
