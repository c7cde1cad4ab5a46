"""The manual has all that the program has, and the program all that the manual shows."""

import os
import re
import shlex
import subprocess
import tomllib
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from harness.certificates import make_certificate
from harness.config import table, toml_of
from harness.geoip import write_database
from harness.mailweir import run
from harness.manual import PACKAGED, PAGES, blocks_of, lines_not_printed, steps_of
from harness.paths import CHECKOUT, PROGRAM
from harness.web import Web

KEYS = tomllib.loads((CHECKOUT / "config/keys.toml").read_text())
INSTALLED = PROGRAM.parents[1] / "share/doc/mailweir"
RECIPES = [page for page in PAGES if page.parent.name == "recipes" and page.name != "README.md"]

# A config that each key's example is put into, and the other keys of its table that a key needs; None takes one out.
RULE = {"name": "r", "per": "user", "period": "1d", "count": 100, "action": "quarantine", "freeze_backlog": 5}
LDAP = {"file": None, "ldap": "ldaps://ldap.example.org", "base": "dc=example", "attributes": ["mail"]}
SQL = {"file": None, "sql": "mysql://mailweir@db.example.org/panel", "query": "SELECT login FROM mailboxes"}
NEEDS: dict[str, dict[str, Any]] = {
    "rule.always": {"per": None, "period": None, "count": None, "freeze_backlog": None, "hold": "manual"},
    "rule.reply": {"action": "tempfail", "freeze_backlog": None},
    "rule.min_deliveries": {"failure_share": "10%"}, "rule.timezone": {"period": "calendar day"},
    "rule.ramp.from": {"over": "14d"}, "notify.on_freeze_timeout": {"on_freeze": ["/bin/true"]},
    "source.sql": SQL, "source.query": SQL, "source.password_file": SQL,
    **{f"source.{key}": LDAP for key in ("ldap", "base", "filter", "attributes", "tls", "ca_file")},
    "source.tls": LDAP | {"ldap": "ldap://ldap.example.org"},
    "source.bind_dn": LDAP | {"password_file": "panel.password"},
    "relay.xclient": {"user": None, "password_file": None},
}


def whole_config() -> dict[str, Any]:
    return {"rule": dict(RULE), "source": {"name": "plans", "file": "plans.csv"},
            "relay": {"name": "bulk", "address": "smtp.example.net:587", "tls": "starttls", "user": "me",
                      "password_file": "bulk.password"},
            "identity": {"when": {"local": True}, "login_from": "sender"},
            "priority": {"name": "p", "when": {"hours": "Sat"}, "level": "low"},
            "feedback": {"log": "journal", "reports": True},
            "geoip": {"country": "GeoLite2-Country.mmdb", "asn": "GeoLite2-ASN.mmdb"},
            "store": {"url": "rediss+sentinel://s.example.org/main", "cert_file": "mx1.pem"},
            "queue": {"shared": "s3://mail/held", "s3": {
                "endpoint": "https://s3.example.org", "access_key_id": "a", "secret_key_file": "s3-secret"}},
            "notify": {"to": "postmaster", "webhook": "https://example.org/"},
            "web": {"listen": "127.0.0.1:9726", "cert_file": "web.pem", "proxy": True, "user_header": "X-User",
                    "proxy_secret_file": "proxy-secret"}}


def write_named_files(folder: Path) -> None:
    for name in ("ca.pem", "mx1.pem", "web.pem"):
        make_certificate(folder / name)
    for name in ("bulk.password", "panel.password", "redis-password", "sentinel-password", "s3-secret", "proxy-secret",
                 "webhook-secret", "hash-secret", "sql-password", "ldap-password"):
        (folder / name).write_text("0123456789abcdef0123456789abcdef\n")
    for name in ("plans.csv", "vip.csv"):
        (folder / name).write_text("key,count\nalice@example.org,5\n")
    (folder / "templates").mkdir()
    write_database(folder / "GeoLite2-Country.mmdb", {"192.0.2.0/24": "DE"})
    write_database(folder / "GeoLite2-ASN.mmdb", {"192.0.2.0/24": 64500})


def check_with(folder: Path, name: str, key: str, value: object) -> subprocess.CompletedProcess[str]:
    config = place = whole_config()
    for part in [] if name == "top" else name.split("."):
        place = place.setdefault(part, {})
    for other, needed in (NEEDS.get(f"{name}.{key}", {}) | {key: value}).items():
        place[other] = needed
        if needed is None:
            del place[other]
    config |= {many: [config[many]] for many in ("rule", "source", "relay", "identity", "priority")}
    (folder / "mailweir.toml").write_text(toml_of(config))
    return run("--config", folder / "mailweir.toml", "check")


def test_the_reference_is_not_stale(tmp_path: Path) -> None:
    subprocess.run([CHECKOUT / "tools/write-reference", PROGRAM, tmp_path], check=True)
    for name in ("docs/reference/configuration.md", "docs/reference/commands.md", "dist/completion.bash"):
        assert (CHECKOUT / name).read_text() == (tmp_path / name).read_text(), (
            "run: tools/write-reference build/mailweir")


def test_each_keys_example_is_accepted_and_each_key_is_read(tmp_path: Path) -> None:
    write_named_files(tmp_path)
    faults = []
    for name, keys in KEYS.items():
        for key in (key for key in keys if not key.startswith("_")):
            example = check_with(tmp_path, name, key, tomllib.loads(f"value = {keys[key][2]}")["value"])
            if example.returncode != os.EX_OK and key != "s3":
                faults.append(f"{name}.{key}: {example.stderr}")
            if check_with(tmp_path, name, key, [[]]).returncode != os.EX_CONFIG:
                faults.append(f"{name}.{key} takes nonsense")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("page", RECIPES, ids=[page.stem for page in RECIPES])
def test_a_recipe_can_be_pasted_into_the_packaged_config_and_prints_what_it_shows(page: Path, tmp_path: Path) -> None:
    write_named_files(tmp_path)
    for rows in blocks_of(page, "csv"):
        (tmp_path / "plans.csv").write_text(rows)
    os.utime(tmp_path / "plans.csv", (0, 0))  # A file that has just changed is not read yet.
    [snippet] = blocks_of(page, "toml")
    snippet = snippet.replace("/var/log/mail.log", "/dev/null")
    if snippet.startswith("override"):
        config = re.sub(r'(?m)^name = "user-.*\n', lambda name: name[0] + snippet, PACKAGED)
    else:
        config = PACKAGED + snippet
    (tmp_path / "pasted.toml").write_text(config)
    assert run("--config", tmp_path / "pasted.toml", "check").stderr == ""
    if not steps_of(page):
        return
    with Web.without_mta(tmp_path) as web:
        web.mailweir.configure(config, table("dns", servers=[web.port.address]))
        web.mailweir.start("milter")
        for command, *shown in steps_of(page):
            printed = web.mailweir.output(*shlex.split(command))
            assert lines_not_printed(shown, printed) == [], printed


def test_each_other_snippet_is_a_valid_config(tmp_path: Path) -> None:
    write_named_files(tmp_path)
    faults = []
    for page in set(PAGES) - set(RECIPES):
        for snippet in blocks_of(page, "toml"):
            snippet = snippet.replace("/etc/mailweir/", "").replace("/var/lib/GeoIP/", "")
            (tmp_path / "snippet.toml").write_text(re.sub(r'"[\w-]+\.(crt|key|pem)"', '"web.pem"', snippet))
            if error := run("--config", tmp_path / "snippet.toml", "check").stderr:
                faults.append(f"{page.name}: {error}")
    assert not faults, "\n".join(faults)


def test_each_command_that_the_manual_shows_gets_as_far_as_the_config(tmp_path: Path) -> None:
    blocks = [block for page in PAGES for language in ("", "sh") for block in blocks_of(page, language)]
    lines = re.findall(r"^(?:\$ )?(?:sudo )?mailweir (?! *unix |--config|mta-helper)([^|>\n]*)",
                       "\n".join(blocks), re.MULTILINE)
    assert len(lines) > 100
    for line in set(lines):
        result = run("--config", tmp_path / "absent.toml", *shlex.split(line, comments=True))
        assert result.returncode != os.EX_USAGE and "absent.toml" in result.stdout + result.stderr, line


def test_the_first_pages_stay_short_and_only_the_changelog_tells_of_other_versions() -> None:
    assert len((CHECKOUT / "README.md").read_text().split()) <= 900
    assert len((CHECKOUT / "docs/guide.md").read_text().split()) <= 4500
    versions = re.compile(r"(?<![\d.])0\.[1-9]\.0(?![\d/])|mailweir 0\.\d|earlier version", re.IGNORECASE)
    assert [page.name for page in PAGES if versions.search(page.read_text())] == []


def test_each_link_leads_somewhere() -> None:
    for page in [*PAGES, CHECKOUT / "CHANGELOG.md", CHECKOUT / "CONTRIBUTING.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], page


@pytest.mark.skipif(not INSTALLED.exists(), reason="the program is not from an unpacked package")
def test_each_link_leads_somewhere_in_the_package_too() -> None:
    links = [page.parent / path for page in INSTALLED.rglob("*.md")
             for path in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 100 and [link for link in links if not link.exists()] == []


def test_each_folder_includes_only_those_above_it_in_the_architecture() -> None:
    first_table = (CHECKOUT / "docs/internals/architecture.md").read_text().partition("## Promises")[0]
    folders = re.findall(r"^\| `([\w/]+)/` \|", first_table, re.MULTILINE)

    def place_of(file: Path) -> int:
        return next(folders.index(str(folder)) for folder in file.parents if str(folder) in folders)

    # A top-level folder has one run of rows, so no two of them can depend on each other.
    runs = [top for top, _ in groupby(folder.partition("/")[0] for folder in folders)]
    assert len(runs) == len(set(runs)), runs

    sources = [file for folder in folders for file in (CHECKOUT / folder).rglob("*.[ch]pp")]
    assert len(sources) > 100
    for file in sources:
        for header in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
            assert place_of(Path(header)) <= place_of(file.relative_to(CHECKOUT)), (file, header)


def test_each_file_that_uses_fmt_join_includes_the_header_that_has_it_since_fmt_11() -> None:
    sources = [file for folder in CHECKOUT.iterdir() if not folder.name.startswith(("build", "obj-"))
               for file in folder.rglob("*.[ch]pp") if "fmt::join" in file.read_text()]
    assert sources and [file for file in sources if "<fmt/ranges.h>" not in file.read_text()] == []
