"""A file system of a few megabytes, in memory, that only this test and its children can see."""

import ctypes
import errno
import itertools
import os
import subprocess
from pathlib import Path

import pytest

_CLONE_NEWNS = 0x20000


class SmallDisk:
    def __init__(self, folder: Path) -> None:
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS) != 0:
            pytest.skip(f"no private mount namespace is allowed here: {os.strerror(ctypes.get_errno())}")
        _mount("--make-rslave", "/")
        folder.mkdir(mode=0o700, parents=True)
        _mount("-t", "tmpfs", "-o", "size=32m,nr_inodes=1000,mode=0700", "small", folder)
        self._folder = folder

    def close(self) -> None:
        subprocess.run(["umount", "--lazy", self._folder], check=True)

    def use_up_space(self) -> None:
        with (self._folder / "filler").open("ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def use_up_inodes(self, but: int = 0) -> None:
        for number in itertools.count():
            if os.statvfs(self._folder).f_favail <= but:
                return
            (self._folder / f"filler{number}").touch()

    def make_read_only(self) -> None:
        _mount("-o", "remount,ro", self._folder)

    def mend(self) -> None:
        _mount("-o", "remount,rw", self._folder)
        for filler in self._folder.glob("filler*"):
            filler.unlink()


def _mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", *arguments], check=True)
