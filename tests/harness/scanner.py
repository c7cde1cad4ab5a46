"""A milter to put ahead of mailweir. It stamps each message, and quarantines those with the subject "virus"."""

import socketserver
import struct
import threading
from pathlib import Path

STAMP = "X-Scanned"
REASON = "the scanner found a virus"

_VERSION, _ADD_HEADER, _QUARANTINE = 6, 0x01, 0x20


class Scanner(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, socket: Path, stamp: str = STAMP) -> None:
        super().__init__(str(socket), _Session)
        self.stamp = stamp
        socket.chmod(0o600)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    """The letters are those of libmilter's mfdef.h."""

    server: Scanner

    def handle(self) -> None:
        infected = False
        while length := int.from_bytes(self.rfile.read(4), "big"):
            packet = self.rfile.read(length)
            match packet[:1]:
                case b"O":
                    self._send(b"O" + struct.pack("!III", _VERSION, _ADD_HEADER | _QUARANTINE, 0))
                    continue
                case b"A" | b"D" | b"Q":  # These get no reply.
                    continue
                case b"L" if packet.startswith(b"LSubject\0"):
                    infected = packet == b"LSubject\0virus\0"
                case b"E":
                    self._send(f"h{self.server.stamp}\0yes\0".encode())
                    if infected:
                        self._send(f"q{REASON}\0".encode())
            self._send(b"c")

    def _send(self, packet: bytes) -> None:
        self.wfile.write(len(packet).to_bytes(4, "big") + packet)
