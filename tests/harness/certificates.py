"""Self-signed certificates, each its own authority."""

import subprocess
from pathlib import Path

from .wait import TIMEOUT


def make_certificate(path: Path, name: str = "IP:127.0.0.1") -> Path:
    """One PEM file, with the key in it too."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", f"/CN={path.stem}", "-addext", f"subjectAltName={name}", "-keyout", path, "-out", path],
                   check=True, capture_output=True, timeout=TIMEOUT)
    return path
