from pathlib import Path
from typing import Iterator

import pytest

from harness.sink import Sink

from .container import Container
from .server import Server


@pytest.fixture
def host(tmp_path: Path) -> Iterator[Container]:
    container = Container(tmp_path / "mail")
    try:
        container.wait_for_boot()
        yield container
        print(container.run("journalctl --no-pager --lines 80"))  # shown if the test failed
    finally:
        container.close()


@pytest.fixture
def server(host: Container) -> Iterator[Server]:
    sink = Sink()
    sink.start()
    yield Server(host, sink)
    sink.close()
