"""examples/demo, which checks its own claims."""

import re
import signal
import subprocess
from pathlib import Path

from harness.paths import CHECKOUT
from harness.wait import TIMEOUT

DEMO = [str(CHECKOUT / "examples/demo"), "--no-build"]


def folder_in(output: str) -> Path:
    [folder] = re.findall(r"/tmp/mailweir-\w+", output)
    return Path(folder)


def has_servers(folder: Path) -> bool:
    return subprocess.run(["grep", "-qsF", folder, *Path("/proc").glob("[0-9]*/cmdline")]).returncode == 0


def test_the_demo_shows_held_mail_arriving_and_cleans_up() -> None:
    result = subprocess.run(DEMO, capture_output=True, text=True, timeout=4 * TIMEOUT)
    assert (result.returncode, result.stderr) == (0, "")
    for word in ("accepted", "held", "tempfailed", "paced", "unchanged"):
        assert word in result.stdout
    assert not folder_in(result.stdout).exists()


def test_the_demo_cleans_up_after_ctrl_c() -> None:
    with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo:
        assert demo.stdout
        folder = folder_in(demo.stdout.readline())
        next(line for line in demo.stdout if "tempfailed" in line)
        assert has_servers(folder)
        demo.send_signal(signal.SIGINT)
        demo.communicate(timeout=TIMEOUT)
    assert demo.returncode == 128 + signal.SIGINT
    assert not folder.exists()
    assert not has_servers(folder)
