"""Sources on real MariaDB, PostgreSQL and OpenLDAP."""

import json
import os

from harness.certificates import make_certificate
from harness.config import rule, source
from harness.databases import Database, MariaDb
from harness.directories import BASE, READER, OpenLdap
from harness.mailweir import Json
from harness.site import ALICE, Site
from harness.table_server import PASSWORD
from harness.wait import wait_until

DAILY = rule(per="sender", count=1, override_from="plans")
PLANS = f"""CREATE TABLE plans (login varchar(99), daily int, volume varchar(9));
INSERT INTO plans VALUES ('{ALICE}', 2, NULL), ('j\u00fcrgen@example.org', NULL, '1M'), ('zero@example.org', 0, '');"""
QUERY = 'SELECT login AS "key", daily AS count, volume AS size FROM plans ORDER BY login'


def limit_of(site: Site, address: str = ALICE) -> int:
    return int(site.mailweir.json("usage", f"sender:{address}")[0]["limit"])


def refreshed(site: Site, name: str = "plans") -> Json:
    result = site.mailweir.command("source", "refresh", name, "--json")
    status = json.loads(result.stdout)
    assert result.returncode == (os.EX_OK if status["state"] == "up" else os.EX_TEMPFAIL)
    return dict(status)


def test_plans_follow_the_table_and_outlast_an_outage_and_a_restart(site: Site, database: Database) -> None:
    mailweir = site.mailweir
    database.execute(PLANS)
    site.start(source(sql=database.url, query=QUERY, password_file=str(database.password_file), refresh="1s"), DAILY)
    assert site.burst(3) == [250, 250, 451]
    assert [(row["key"], row["count"], row["size"], bool(row["error"])) for row in mailweir.json(
        "source", "show", "plans")] == [
        (ALICE, "2", "", False), ("j\u00fcrgen@example.org", "", "1M", False), ("zero@example.org", "0", "", True)]

    database.execute("UPDATE plans SET daily = 3 WHERE daily = 2;")
    wait_until(lambda: limit_of(site) == 3, "the new plan")
    assert site.burst(2) == [250, 451]

    database.stop()
    mailweir.stop("milter")
    mailweir.start("milter")
    assert limit_of(site) == 3 and refreshed(site)["rows"] == 2
    status = mailweir.command("status")
    assert status.returncode == os.EX_TEMPFAIL and "source plans fails and its rows are " in status.stdout

    database.start()
    wait_until(lambda: mailweir.command("status").returncode == os.EX_OK, "the source to be back")
    assert PASSWORD not in mailweir.log() + status.stdout


def test_a_database_is_verified_and_its_refusals_are_told(site: Site, database: Database) -> None:
    database.execute(PLANS)
    login = {"sql": database.url, "query": QUERY, "password_file": str(database.password_file)}
    (site.folder / "wrong").write_text("wrong\n")
    changes: dict[str, tuple[Json, str]] = {
        "tls": ({"ca_file": str(database.certificate)}, ""),
        "socket": ({"sql": database.socket_url}, ""),
        "other-ca": ({"ca_file": str(make_certificate(site.folder / "other.pem"))}, "certificate"),
        "system-ca": ({"tls": True}, "certificate"),
        "password": ({"password_file": "wrong"}, "mailweir"),
        "table": ({"query": "SELECT login FROM absent"}, "absent"),
        "no-key": ({"query": "SELECT login, daily FROM plans"}, "no column named key, but only login, daily"),
    }
    site.start(*(source(name, **login | change) for name, (change, _) in changes.items()))
    for status in site.mailweir.json("source", "list"):
        reason = changes.pop(status["name"])[1]
        assert reason in status["reason"] and (status["read_at"] is None) == bool(reason), status
    assert changes == {}

    database.stop()
    make_certificate(database.certificate, "DNS:other.example")
    database.start()
    assert refreshed(site, "tls")["state"] == "down"


def test_a_read_that_breaks_off_or_hangs_replaces_nothing(site: Site, database: Database) -> None:
    # The subquery fails when it has two rows, by which time many others have been sent.
    numbers = "seq_1_to_20000" if isinstance(database, MariaDb) else "generate_series(1, 20000) AS seq"
    sleep = "SLEEP" if isinstance(database, MariaDb) else "pg_sleep"
    database.execute("CREATE TABLE last (at int, n int); INSERT INTO last VALUES (20000, 0);")
    query = ("SELECT concat(seq, '@example.org') AS \"key\", 5 AS count, "
             f"(SELECT {sleep}(n) FROM last WHERE at = seq) AS other FROM {numbers}")
    login = {"sql": database.url, "query": query, "password_file": str(database.password_file)}
    site.start(source(**login), DAILY)
    assert refreshed(site)["rows"] == 20000
    database.execute("INSERT INTO last VALUES (20000, 0);")
    status = refreshed(site)
    assert "more than" in status["reason"] and status["rows"] == 20000

    database.execute("DELETE FROM last; INSERT INTO last VALUES (20000, 3);")
    site.mailweir.configure(source(**login, timeout="1s"), DAILY)
    assert "source plans: the read has failed" in site.mailweir.command("reload").stderr
    assert limit_of(site, "20000@example.org") == 5


def person(number: int, more: str = "") -> str:
    return (f"dn: cn=u{number},{BASE}\nobjectClass: inetOrgPerson\nsn: u\nmail: u{number}@example.org\n"
            f"{more}roomNumber: {number}\n\n")


def search(directory: OpenLdap, name: str = "plans", **keys: object) -> str:
    return source(name, **{"ldap": directory.url, "base": BASE, "filter": "(objectClass=inetOrgPerson)",
                           "attributes": {"key": "mail", "count": "roomNumber"}, "bind_dn": READER,
                           "password_file": str(directory.password_file)} | keys)


def test_a_directory_is_read_in_pages_and_never_in_part(site: Site, directory: OpenLdap) -> None:
    people = "".join(map(person, range(3, 1201)))
    directory.restart_with(person(1, "roomNumber: 9\n") + person(2, f"mail: {ALICE}\n") + people)
    site.start(search(directory), DAILY)
    status = refreshed(site)
    assert (status["rows"], limit_of(site), limit_of(site, "u1200@example.org")) == (1200, 2, 1200)
    assert status["first_bad_rows"] == [{"row": 1, "reason": f"cn=u1,{BASE} has several values of roomNumber"}]

    directory.restart_with(people, size_limit="600")
    assert "Size limit exceeded" in refreshed(site)["reason"] and limit_of(site) == 2
    directory.stop()
    assert "Can't contact" in refreshed(site)["reason"] and limit_of(site) == 2


def test_a_directory_is_verified_and_its_refusals_are_told(site: Site, directory: OpenLdap) -> None:
    directory.restart_with(person(1))
    (site.folder / "wrong").write_text("wrong\n")
    ours, other = str(directory.certificate), str(make_certificate(site.folder / "other.pem"))
    changes = {
        "ldaps": ({"ldap": directory.tls_url, "ca_file": ours}, ""),
        "starttls": ({"ca_file": ours}, ""),
        "ldaps-other": ({"ldap": directory.tls_url, "ca_file": other}, "certificate"),
        "starttls-other": ({"ca_file": other}, "start TLS"),
        "password": ({"password_file": "wrong"}, "Invalid credentials"),
        "base": ({"base": f"ou=absent,{BASE}"}, "No such object"),
        "filter": ({"filter": "(mail="}, "filter"),
    }
    site.start(*(search(directory, name, **change) for name, (change, _) in changes.items()))
    for status in site.mailweir.json("source", "list"):
        reason = changes.pop(status["name"])[1]
        assert reason in status["reason"] and (status["read_at"] is None) == bool(reason), status
    assert changes == {}

    make_certificate(directory.certificate, "DNS:other.example")
    directory.restart_with(person(1))
    assert [refreshed(site, name)["state"] for name in ("ldaps", "starttls")] == ["down", "down"]
