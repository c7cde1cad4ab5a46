"""Loopback ports that parallel tests cannot take from each other."""

import socket

LOOPBACK = "127.0.0.1"
IPV6_LOOPBACK = "::1"


def has_ipv6() -> bool:
    try:
        socket.create_server((IPV6_LOOPBACK, 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class Port:
    """Stays bound without listening: connections are refused until a server with SO_REUSEADDR listens on it."""

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((LOOPBACK, 0))
        self.number: int = self._socket.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.number}"

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.number)) == 0

    def close(self) -> None:
        self._socket.close()
