"""An SQLite source in WAL mode that belongs to another user."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Iterator

import pytest

from harness.config import source
from harness.mailweir import Mailweir
from harness.paths import PROGRAM
from harness.wait import TIMEOUT

OWNER, READER, READERS_GROUP = "daemon", "nobody", "nogroup"
# The padding spreads the rows over many pages, so that a torn read would show.
FILL = """PRAGMA journal_mode = WAL; CREATE TABLE plans (login, n, padding);
    WITH RECURSIVE numbers(i) AS (SELECT 1 UNION SELECT i + 1 FROM numbers WHERE i < 300)
    INSERT INTO plans SELECT i || '@example.org', 1, zeroblob(2000) FROM numbers"""
RAISE_ALL = "database = sqlite3.connect(path); database.executescript('UPDATE plans SET n = n + 1')"


class Panel:
    """A database, and a milter that reads it without privileges."""

    def __init__(self, folder: Path, mode: int) -> None:
        folder.chmod(0o755)
        shutil.chown(folder, READER)
        self._database = folder / "panel #1/panel.db"
        self._database.parent.mkdir()
        self._database.parent.chmod(mode)
        shutil.chown(self._database.parent, OWNER)
        self.run_as_owner(f"database = sqlite3.connect(path); database.executescript({FILL!r}); database.close()")

        self.mailweir = Mailweir(folder, folder / "milter", READERS_GROUP, "127.0.0.1:25")
        self.mailweir.configure(
            source(sql=f"sqlite://{self._database}", query="SELECT login AS key, n AS count FROM plans"))
        self.mailweir.config_file.chmod(0o644)
        program = shutil.copy(PROGRAM, folder)  # The checkout may be closed to other users.
        self.mailweir.launcher = ["setpriv", f"--reuid={READER}", f"--regid={READERS_GROUP}", "--clear-groups",
                                  "sh", "-c", 'shift; exec "$0" "$@"', program]
        self.mailweir.start("milter")

    def start_as_owner(self, code: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-c", f"import os, select, sqlite3, sys; path = sys.argv[1]\n{code}", self._database],
            user=OWNER, group=OWNER, umask=0o022, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run_as_owner(self, code: str) -> None:
        with self.start_as_owner(code) as owner:
            assert owner.wait(TIMEOUT) == 0

    def limits(self) -> set[int]:
        """The different limits that a new read finds."""
        self.mailweir.output("source", "refresh", "plans")
        return {int(row["count"]) for row in self.mailweir.json("source", "show", "plans")}

    def files(self) -> dict[str, str]:
        return {name: (self._database.parent / name).owner() for name in os.listdir(self._database.parent)}


@pytest.fixture(params=[0o777, 0o755], ids=["writable folder", "read-only folder"])
def panel(request: pytest.FixtureRequest) -> Iterator[Panel]:
    with tempfile.TemporaryDirectory(prefix="mailweir-", dir="/tmp") as folder:
        panel = Panel(Path(folder), request.param)
        with closing(panel.mailweir):
            yield panel


def test_a_read_leaves_no_file_and_sees_all_that_is_committed(panel: Panel) -> None:
    assert panel.limits() == {1} and panel.files() == {"panel.db": OWNER}

    uncommitted = "database.execute('UPDATE plans SET n = 99')"
    with panel.start_as_owner(f"{RAISE_ALL}; {uncommitted}; print(flush=True); sys.stdin.read(); os._exit(0)") as owner:
        assert owner.stdout and owner.stdout.readline()
        assert panel.limits() == {2}
    # The owner has ended as in a crash, so the change is only in the log.
    assert panel.limits() == {2}
    assert panel.files() == dict.fromkeys(["panel.db", "panel.db-wal", "panel.db-shm"], OWNER)

    panel.run_as_owner(f"{RAISE_ALL}; database.close()")
    assert panel.limits() == {3} and panel.files() == {"panel.db": OWNER}


def test_reads_are_whole_and_break_no_write_while_the_owner_comes_and_goes(panel: Panel) -> None:
    until_stdin_ends = "while not select.select([sys.stdin], [], [], 0.005)[0]"
    with panel.start_as_owner(f"{until_stdin_ends}: {RAISE_ALL}; database.close()") as owner:
        reads = [panel.limits() for _ in range(20)]
    assert owner.returncode == 0
    assert [len(limits) for limits in reads] == [1] * 20 and reads[0] != reads[-1]
    assert set(panel.files().values()) == {OWNER}
