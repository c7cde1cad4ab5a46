"""Builds the small libraries that tests preload."""

import functools
import os
import subprocess
from pathlib import Path

from .paths import CHECKOUT
from .wait import TIMEOUT


@functools.cache
def preload(name: str) -> Path:
    source = Path(__file__).with_name(f"{name}_preload.c")
    library = CHECKOUT / "build" / f"{name}_preload.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        draft = library.with_suffix(f".{os.getpid()}")  # Other workers may be at it too.
        subprocess.run(["gcc", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-shared", "-fPIC", "-o", draft, source],
                       check=True, timeout=TIMEOUT)
        draft.replace(library)
    return library
