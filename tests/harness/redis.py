"""Real Redis servers on loopback: alone, under Sentinel, or as a cluster."""

import signal
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from .paths import REDIS_PROGRAMS
from .port import LOOPBACK, Port
from .process import Process
from .wait import TIMEOUT, wait_until


class Redis:
    def __init__(self, folder: Path, settings: str, *, sentinel: bool) -> None:
        self.port = Port()
        self.bus_port = Port()
        self.socket = folder / "socket"
        self.url = f"redis://{self.port.address}"
        self._folder = folder
        self._arguments = ["--sentinel"] if sentinel else []
        self._process: Process | None = None
        settings = settings.format(port=self.port.number, bus_port=self.bus_port.number)
        (folder / "redis.conf").write_text(
            f"bind {LOOPBACK}\nport {self.port.number}\nunixsocket {self.socket}\ndir {folder}\n"
            + ("" if sentinel else 'save ""\nrepl-diskless-sync-delay 0\n') + settings)

    def start(self, environment: dict[str, str] | None = None) -> None:
        self._process = Process([REDIS_PROGRAMS / "redis-server", self._folder / "redis.conf", *self._arguments],
                                self._folder / "log", environment)
        self._process.wait_until_ready(lambda: self.command("PING") != "")

    def kill(self) -> None:
        if self._process:
            self._process.stop(signal.SIGKILL)
        self._process = None

    def send_signal(self, number: signal.Signals) -> None:
        assert self._process
        self._process.send_signal(number)

    def close(self) -> None:
        self.kill()
        self.port.close()
        self.bus_port.close()

    def command(self, *words: str | int) -> str:
        return subprocess.run([REDIS_PROGRAMS / "redis-cli", "-s", self.socket, *map(str, words)], text=True,
                              errors="replace", capture_output=True, timeout=TIMEOUT).stdout.strip()

    def counters(self) -> list[str]:
        return self.command("KEYS", "*:counter:*").split()


class RedisFarm:
    """Makes servers, and ends them all."""

    def __init__(self) -> None:
        self._parts = ExitStack()

    def close(self) -> None:
        self._parts.close()

    def server(self, settings: str = "", *, sentinel: bool = False, started: bool = True) -> Redis:
        folder = self._parts.enter_context(tempfile.TemporaryDirectory(prefix="mailweir-redis-", dir="/tmp"))
        server = self._parts.enter_context(closing(Redis(Path(folder), settings, sentinel=sentinel)))
        if started:
            server.start()
        return server

    def under_sentinels(self) -> tuple[Redis, Redis, list[Redis]]:
        """A primary named "main", its replica, and three sentinels."""
        primary = self.server()
        replica = self.server(f"replicaof {LOOPBACK} {primary.port.number}")
        wait_until(lambda: "master_link_status:up" in replica.command("INFO", "replication"), "the replica")
        sentinels = [self.server(f"sentinel monitor main {LOOPBACK} {primary.port.number} 2\n"
                                 "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000\n",
                                 sentinel=True) for _ in range(3)]
        wait_until(lambda: all("slaves=1,sentinels=3" in sentinel.command("INFO") for sentinel in sentinels),
                   "the sentinels to find each other")
        return primary, replica, sentinels

    def cluster(self, slot: int) -> list[Redis]:
        """Three primaries, of which the last has this slot, and then a replica of that one."""
        nodes = [self.server("cluster-enabled yes\ncluster-port {bus_port}\ncluster-node-timeout 1500\n")
                 for _ in range(4)]
        for epoch, (node, slots) in enumerate(zip(nodes, [(0, 0), (1, slot - 1), (slot, 16383)]), 1):
            node.command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.command("CLUSTER", "SET-CONFIG-EPOCH", epoch)
        for node in nodes:
            for other in nodes:
                node.command("CLUSTER", "MEET", LOOPBACK, other.port.number, other.bus_port.number)
        owner = nodes[2].command("CLUSTER", "MYID")
        wait_until(lambda: nodes[3].command("CLUSTER", "REPLICATE", owner) == "OK", "the nodes to meet")
        wait_until(lambda: "master_link_status:up" in nodes[3].command("INFO", "replication") and all(
            "cluster_state:ok" in node.command("CLUSTER", "INFO") and "slave " in node.command("CLUSTER", "NODES")
            for node in nodes), "the cluster to form")
        return nodes
