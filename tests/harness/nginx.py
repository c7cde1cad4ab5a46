"""nginx with TLS, in front of `mailweir web`, with the `location` that the manual shows."""

import re
from pathlib import Path

from .certificates import make_certificate
from .paths import CHECKOUT, NGINX
from .port import Port
from .process import Process


class Nginx:
    def __init__(self, folder: Path, web: Port) -> None:
        folder.mkdir()
        self.port = Port()
        location = re.findall(r"```nginx\n(.*?)```", (CHECKOUT / "docs/reference/web.md").read_text(), re.DOTALL)[0]
        certificate = make_certificate(folder / "nginx.pem")
        temporary = "".join(f"{kind}_temp_path {folder}/{kind};"
                            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid; events {{}}
            http {{
                access_log off; {temporary}
                server {{
                    listen {self.port.address} ssl; ssl_certificate {certificate}; ssl_certificate_key {certificate};
                    {location.replace("127.0.0.1:9726", web.address)}
                }}
            }}""")
        self._process = Process([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"], folder / "log")
        self._process.wait_until_ready(self.port.is_listening)

    def close(self) -> None:
        self._process.stop()
        self.port.close()
