"""Redis with TLS asks its clients for a certificate, unless it is told not to."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.certificates import make_certificate
from harness.config import hold_all, rule, store, table
from harness.mailweir import run
from harness.postfix_admin import ENVIRONMENT
from harness.redis import Redis, RedisFarm
from harness.site import Site


def openssl(folder: Path, command: str) -> None:
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def make_client_files(folder: Path) -> None:
    """client.crt has the certificate and its intermediate authority, which root.pem has signed."""
    make_certificate(folder / "root.pem")
    make_certificate(folder / "stranger.pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    openssl(folder, f"{request} -subj /CN=middle -CA root.pem -keyout middle.pem -out middle.pem")
    openssl(folder, f"{request} -subj /CN=client -CA middle.pem -keyout client.key -out leaf.crt")
    openssl(folder, "x509 -in middle.pem -out middle.crt")
    (folder / "client.crt").write_text((folder / "leaf.crt").read_text() + (folder / "middle.crt").read_text())
    (folder / "both.pem").write_text((folder / "client.key").read_text() + (folder / "client.crt").read_text())


def strict_redis(farm: RedisFarm, folder: Path, settings: str = "") -> Redis:
    make_client_files(folder)
    pem = make_certificate(folder / "server.pem")
    return farm.server(f"port 0\ntls-port {{port}}\ntls-cert-file {pem}\ntls-key-file {pem}\n"
                       f"tls-ca-cert-file {folder}/root.pem\n{settings}")


@pytest.mark.parametrize("files", [{"cert_file": "client.crt", "key_file": "client.key"}, {"cert_file": "both.pem"}])
def test_the_limiter_and_the_shared_queue_get_in_with_a_certificate(
        site: Site, farm: RedisFarm, files: dict[str, str]) -> None:
    redis = strict_redis(farm, site.folder)
    (site.folder / "shared").mkdir()
    site.start(store(f"rediss://{redis.port.address}", ca_file="server.pem", on_failure="tempfail", **files),
               table("queue", shared=f"file://{site.folder}/shared"), rule(per="sender", count=2), hold_all())
    assert site.burst(3) == [250, 250, 451]
    site.mailweir.wait_for_queue("manual", "manual")
    assert len(redis.counters()) == 1

    assert "restart" not in site.mailweir.command("reload").stderr
    for name in files.values():
        (site.folder / name).write_text((site.folder / "stranger.pem").read_text())
    assert "needs a restart" in site.mailweir.command("reload").stderr


@pytest.mark.parametrize("login, version", [("", "TLSv1.3"), (":secret@", "TLSv1.3"), ("", "TLSv1.2")])
@pytest.mark.parametrize("files, cause", [({}, "asks for a client certificate, and none is set"),
                                          ({"cert_file": "stranger.pem"}, "refused the client certificate")])
def test_a_refusal_is_told_with_its_cause(site: Site, farm: RedisFarm, monkeypatch: pytest.MonkeyPatch,
                                          files: dict[str, str], cause: str, login: str, version: str) -> None:
    redis = strict_redis(farm, site.folder, f"tls-protocols {version}")
    site.start(store(f"rediss://{login}{redis.port.address}", ca_file="server.pem", **files))
    assert cause in site.mailweir.wait_for_events("store_down")[0]["reason"]
    for variable, value in ENVIRONMENT.items():
        monkeypatch.setenv(variable, value)
    for _ in ("by the milter's word", "by its own try"):
        report = site.mailweir.command("doctor", "--mta-config", str(site.folder / "mta/etc"))
        assert report.returncode == os.EX_CONFIG and cause in report.stdout and "cert_file" in report.stdout
        site.mailweir.close()


def test_a_redis_that_only_asks_is_not_said_to_refuse_when_it_goes_down(site: Site, farm: RedisFarm) -> None:
    redis = strict_redis(farm, site.folder, "tls-auth-clients optional")
    site.start(store(f"rediss://{redis.port.address}", ca_file="server.pem"), rule(per="sender", count=1))
    assert site.burst(2) == [250, 451] and redis.counters()
    redis.kill()
    assert "certificate" not in site.mailweir.wait_for_events("store_down")[0]["reason"]


def test_wrong_files_are_named_with_their_fault(tmp_path: Path) -> None:
    make_client_files(tmp_path)
    openssl(tmp_path, "pkey -in client.key -aes128 -passout pass:secret -out locked.key")
    openssl(tmp_path, "genpkey -algorithm ed25519 -out other-kind.key")
    for scheme, files, fault in [
        ("rediss", {"cert_file": "absent.crt"}, "absent.crt: No such file"),
        ("rediss", {"cert_file": "client.crt", "key_file": "absent.key"}, "absent.key: No such file"),
        ("rediss", {"cert_file": "client.key"}, "client.key holds no certificate"),
        ("rediss", {"cert_file": "client.crt"}, "client.crt holds no private key"),
        ("rediss", {"cert_file": "client.crt", "key_file": "stranger.pem"}, "does not match the certificate"),
        ("rediss", {"cert_file": "client.crt", "key_file": "other-kind.key"}, "does not match the certificate"),
        ("rediss", {"cert_file": "client.crt", "key_file": "locked.key"}, "with a passphrase"),
        ("rediss", {"key_file": "client.key"}, "needs a cert_file"),
        ("redis", {"cert_file": "both.pem"}, "only for TLS"),
    ]:
        (tmp_path / "mailweir.toml").write_text(store(f"{scheme}://127.0.0.1", **files))
        result = run("--config", tmp_path / "mailweir.toml", "check")
        assert result.returncode == os.EX_CONFIG and fault in result.stderr
