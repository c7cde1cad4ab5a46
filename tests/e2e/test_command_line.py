"""The commands that need no running server."""

import os
import tomllib
from pathlib import Path

import pytest

from harness.config import rule
from harness.mailweir import run
from harness.paths import CHECKOUT


@pytest.mark.parametrize("arguments", [
    "", "frobnicate", "queue", "queue show", "check --frobnicate", "queue delete --user bob [] --yes",
    "queue list --known=false", "queue list --stranded=x"])
def test_a_wrong_command_line_is_a_usage_error(tmp_path: Path, arguments: str) -> None:
    result = run("--config", tmp_path / "unread.toml", *arguments.split())
    assert (result.returncode, result.stdout) == (os.EX_USAGE, "")
    assert result.stderr


def test_a_missing_config_file_is_named(tmp_path: Path) -> None:
    result = run("--config", tmp_path / "absent.toml", "check")
    assert result.returncode == os.EX_CONFIG and "absent.toml" in result.stderr


def test_a_limit_of_zero_is_refused_with_the_two_things_that_it_might_mean(tmp_path: Path) -> None:
    config = tmp_path / "mailweir.toml"
    config.write_text(rule(per="sender", count=0))
    result = run("--config", config, "check")
    assert result.returncode == os.EX_CONFIG
    assert "always" in result.stderr and "unlimited" in result.stderr


def test_check_accepts_every_example_and_describes_its_rules() -> None:
    examples = sorted(CHECKOUT.glob("examples/*.toml"))
    assert examples
    for example in examples:
        result = run("--config", example, "check")
        assert (result.returncode, result.stderr) == (0, ""), example
        for section in tomllib.loads(example.read_text())["rule"]:
            assert section["name"] in result.stdout, example


@pytest.mark.parametrize("action, period, warns", [
    ("quarantine", "6d", True), ("quarantine", "5d", False), ("tempfail", "6d", False)])
def test_check_warns_of_a_paced_period_past_the_lifetime(tmp_path: Path, action: str, period: str, warns: bool) -> None:
    (tmp_path / "mailweir.toml").write_text(rule(per="sender", count=1, period=period, action=action))
    result = run("--config", tmp_path / "mailweir.toml", "check")
    assert (result.returncode, "can expire before it gets room" in result.stdout) == (0, warns)
