from contextlib import closing
from typing import Iterator

import pytest

from harness.site import Site
from harness.sink import Sink


@pytest.fixture
def site(request: pytest.FixtureRequest) -> Iterator[Site]:
    """A fresh site for each test. @pytest.mark.site(...) gives Site() its arguments."""
    marker = request.node.get_closest_marker("site")
    with closing(Site(**(marker.kwargs if marker else {}))) as site:
        yield site
        # pytest shows these only if the test failed.
        print(site.mailweir.log(), site.mta.log(), sep="\n")


@pytest.fixture
def relay() -> Iterator[Sink]:
    """A relay other than the MTA. It is down until the test starts it."""
    with closing(Sink()) as sink:
        yield sink
