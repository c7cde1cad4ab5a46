"""What Prometheus sees of a mailweir."""

import http.client
import subprocess
from contextlib import closing
from pathlib import Path

from .config import table
from .paths import PROMTOOL
from .port import LOOPBACK, Port
from .wait import TIMEOUT, wait_until


class Monitor:
    def __init__(self) -> None:
        self.port = Port()
        self.section = table("metrics", listen=self.port.address)

    def close(self) -> None:
        self.port.close()

    def request(self, path: str, method: str = "GET") -> tuple[int, str]:
        wait_until(self.port.is_listening, "the metrics port")
        with closing(http.client.HTTPConnection(LOOPBACK, self.port.number, timeout=TIMEOUT)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def scrape(self) -> dict[str, float]:
        """By series, without the prefix and the quotes: up{process=milter}."""
        samples = (line.split() for line in self.request("/metrics")[1].splitlines() if not line.startswith("#"))
        return {series.removeprefix("mailweir_").replace('"', ""): float(value) for series, value in samples}


def promtool(*arguments: str | Path, stdin: str = "") -> None:
    """Fails if it has any complaint."""
    result = subprocess.run([PROMTOOL, *arguments], input=stdin, text=True, capture_output=True, timeout=TIMEOUT)
    if result.returncode != 0:
        raise AssertionError(result.stdout + result.stderr)
