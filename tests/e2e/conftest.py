from contextlib import closing
from typing import Callable, Iterator

import pytest

from harness.browser import Browser
from harness.config import store
from harness.console import Console
from harness.databases import Database, MariaDb, PostgreSql
from harness.directories import OpenLdap
from harness.dns import Dnsmasq
from harness.fleet import Fleet
from harness.monitor import Monitor
from harness.mta import Mta, Wiring
from harness.named_hop import NamedPostfix, NamedSendmail
from harness.paths import WEED
from harness.port import Port
from harness.postfix import Postfix
from harness.postfix_admin import ENVIRONMENT
from harness.redis import Redis, RedisFarm
from harness.s3 import S3Server
from harness.sendmail import Sendmail
from harness.site import Site
from harness.sink import Sink
from harness.webhook import Webhook


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that has a site runs against Postfix, unless it names its own MTA. The marker both_mtas adds Sendmail."""
    marker = metafunc.definition.get_closest_marker("site")
    if "site" not in metafunc.fixturenames or (marker and "make_mta" in marker.kwargs):
        return
    is_named = metafunc.definition.get_closest_marker("named_hop")
    mtas: dict[str, Callable[[Wiring], Mta]] = {"postfix": NamedPostfix if is_named else Postfix}
    if metafunc.definition.get_closest_marker("both_mtas"):
        mtas["sendmail"] = NamedSendmail if is_named else Sendmail
    metafunc.parametrize("site", list(mtas.values()), ids=list(mtas), indirect=True)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The store of the counters is independent of the MTA, so only Postfix is tried with Redis as well as memory."""
    def is_redundant(item: pytest.Item) -> bool:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        return params.get("site") in (Sendmail, NamedSendmail) and params.get("each_store") == "redis"

    items[:] = [item for item in items if not is_redundant(item)]


@pytest.fixture
def site(request: pytest.FixtureRequest) -> Iterator[Site]:
    """A fresh site for each test. @pytest.mark.site(...) gives Site() its arguments."""
    marker = request.node.get_closest_marker("site")
    arguments = dict(marker.kwargs) if marker else {}
    if "make_mta" not in arguments:
        arguments["make_mta"] = request.param
    with closing(Site(**arguments)) as site:
        yield site
        # pytest shows these only if the test failed.
        print(site.mailweir.log(), site.mta.log(), sep="\n")


@pytest.fixture
def postfix_commands(monkeypatch: pytest.MonkeyPatch) -> None:
    """Puts postconf and its kind on the path of setup and doctor."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def relay() -> Iterator[Sink]:
    """A relay other than the MTA. It is down until the test starts it."""
    with closing(Sink()) as sink:
        yield sink


@pytest.fixture
def monitor() -> Iterator[Monitor]:
    with closing(Monitor()) as monitor:
        yield monitor


@pytest.fixture
def farm() -> Iterator[RedisFarm]:
    with closing(RedisFarm()) as farm:
        yield farm


@pytest.fixture
def redis(farm: RedisFarm) -> Redis:
    return farm.server()


@pytest.fixture
def other_site() -> Iterator[Site]:
    """A second node."""
    with closing(Site()) as site:
        yield site
        print(site.mailweir.log())


@pytest.fixture(params=["memory", "redis"])
def each_store(request: pytest.FixtureRequest, farm: RedisFarm) -> str:
    """The config's [store]."""
    return store("memory" if request.param == "memory" else farm.server().url)


@pytest.fixture(params=[MariaDb, PostgreSql], ids=["mariadb", "postgresql"])
def database(request: pytest.FixtureRequest) -> Iterator[Database]:
    with closing(request.param()) as server:
        server.start()
        yield server


@pytest.fixture
def directory() -> Iterator[OpenLdap]:
    """It is down until the test gives it entries."""
    with closing(OpenLdap()) as server:
        yield server


@pytest.fixture
def dns() -> Iterator[Dnsmasq]:
    with closing(Dnsmasq()) as server:
        server.serve()
        yield server


@pytest.fixture
def webhook() -> Iterator[Webhook]:
    with closing(Webhook()) as hook:
        yield hook


@pytest.fixture(scope="session")
def s3() -> Iterator[S3Server]:
    if not WEED.exists():
        pytest.skip("there is no S3 server: tools/install-packages s3")
    with closing(S3Server()) as server:
        yield server


@pytest.fixture
def fleet(request: pytest.FixtureRequest, farm: RedisFarm) -> Iterator[Fleet]:
    """On S3, unless it is given the parameter "file". It ends before Redis does."""
    on_s3 = getattr(request, "param", "s3") == "s3"
    with closing(Fleet(request.getfixturevalue("s3") if on_s3 else None)) as fleet:
        yield fleet
        print(*(node.log() for node in fleet.nodes), sep="\n")


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium: Browser) -> Browser:
    chromium.reset()
    return chromium


@pytest.fixture
def console(site: Site, browser: Browser) -> Iterator[Console]:
    with closing(Port()) as port:
        console = Console(site, browser, port)
        yield console
        console.check_and_leave()
