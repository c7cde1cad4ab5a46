"""The configs of docs/reference/moving-over.md and examples/hosting.toml, with their queries on real servers."""

import re
import tomllib
from pathlib import Path

import pytest

from harness.databases import Database, MariaDb
from harness.directories import BASE, OpenLdap
from harness.mailweir import run
from harness.paths import CHECKOUT
from harness.site import ALICE, Site
from harness.table_server import PASSWORD

PAGE = (CHECKOUT / "docs/reference/moving-over.md").read_text()
NEWS = "news@example.org"


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def block_with(source: str) -> str:
    [block] = [block for block in blocks("toml") if f'[[source]]\nname = "{source}"' in block]
    return block


def write_passwords(folder: Path) -> None:
    for name in "sql-password", "ldap-password":
        (folder / name).write_text(PASSWORD + "\n")


def start(site: Site, config: str, url: str) -> None:
    """Points the config's sources at the server, all of whose rows must be good."""
    write_passwords(site.folder)
    site.start(re.sub(r'^(sql|ldap) = ".*"$', rf'\1 = "{url}"', config, flags=re.MULTILINE))
    for source in tomllib.loads(config)["source"]:
        [status] = site.mailweir.json("source", "refresh", source["name"])
        assert (status["first_bad_rows"], status["ignored_columns"]) == ([], [])


def limits(site: Site, rule: str, *keys: str) -> list[int | None]:
    """Each key's limit under a rule that has only one. None is no limit."""
    return [row["limit"] for key in keys for row in site.mailweir.json("usage", key) if row["rule"] == rule]


def strangers(count: int) -> list[str]:
    return [f"r{number}@example.net" for number in range(count)]


def accepted(site: Site, login: str, recipients: int) -> int:
    """How many of so many recipients would get one message now."""
    [told] = site.mailweir.json("explain", "--user", login, "--recipient", *strangers(recipients))
    return [row["verdict"] for row in told["recipients"]].count("accept")


def test_check_accepts_every_config_of_the_page(tmp_path: Path) -> None:
    write_passwords(tmp_path)
    assert blocks("toml")
    for block in blocks("toml"):
        (tmp_path / "mailweir.toml").write_text(block)
        result = run("--config", tmp_path / "mailweir.toml", "check")
        assert (result.returncode, result.stderr) == (0, ""), block


def test_the_policy_is_the_one_that_the_page_states(site: Site) -> None:
    site.start(blocks("toml")[0])
    assert limits(site, "daily", ALICE, NEWS) == [200, 5000]
    assert accepted(site, NEWS, 51) == 50
    assert [site.send(login=ALICE, to=strangers(50)).code for _ in range(5)] == [250, 250, 250, 250, 451]


def test_iredapds_throttle_keeps_its_meaning(site: Site, database: Database) -> None:
    [insert] = blocks("sql")
    database.execute(f"""
        CREATE TABLE throttle (account varchar(255), kind varchar(10), priority bigint, period bigint,
                               max_msgs bigint, max_rcpts bigint);
        {insert}
        INSERT INTO throttle VALUES
            ('free@example.org', 'outbound', 100, 86400, 0, 0), ('@example.com', 'outbound', 60, 86400, 700, 3),
            ('heir@example.com', 'outbound', 100, 86400, -1, 2), ('hourly@example.org', 'outbound', 100, 3600, 9, 4),
            ('{ALICE}', 'inbound', 100, 86400, 9, 9), ('@.example.net', 'outbound', 50, 86400, 9, 9),
            ('192.0.2.1', 'outbound', 80, 86400, 9, 9), ('@ip', 'outbound', 0, 86400, 9, 9),
            ('a.b@*', 'outbound', 90, 86400, 9, 9);""")
    daily = block_with("throttle")
    # The second source is made as the page says in words.
    caps = daily.replace('"throttle"', '"caps"').replace("max_msgs", "max_rcpts").replace("= 86400", "> 0")
    start(site, daily + caps.replace('"daily"', '"one-message"').replace('"1d"', '"message"'), database.url)

    assert sorted(row["key"] for row in site.mailweir.json("source", "show", "throttle")) == [
        "@example.com", "free@example.org", NEWS]
    expected = {ALICE: 200, NEWS: 5000, "free@example.org": None, "heir@example.com": 700, "hourly@example.org": 200}
    assert limits(site, "daily", *expected) == list(expected.values())
    assert [accepted(site, login, 5) for login in ("heir@example.com", "bob@example.com", "hourly@example.org",
                                                   "free@example.org")] == [2, 3, 4, 5]


def test_a_domain_in_postfixadmin_gets_a_share_for_each_active_mailbox(site: Site, database: Database) -> None:
    # In MariaDB a boolean is a tinyint(1), so this is PostfixAdmin's type on both servers.
    database.execute("""
        CREATE TABLE mailbox (username varchar(255), domain varchar(255), active boolean);
        INSERT INTO mailbox VALUES ('a@example.org', 'example.org', true), ('b@example.org', 'example.org', true),
                                   ('c@example.org', 'example.org', false), ('a@example.com', 'example.com', false);""")
    start(site, block_with("domains"), database.url)
    assert limits(site, "domain-daily", "user_domain:example.org", "user_domain:example.com") == [400, 200]


def test_a_department_in_iredmail_chooses_the_plan(site: Site, database: Database) -> None:
    database.execute(f"""
        CREATE TABLE mailbox (username varchar(255), department varchar(255), active smallint);
        INSERT INTO mailbox VALUES ('{NEWS}', 'Marketing', 1), ('sam@example.org', 'Sales', 1), ('{ALICE}', '', 1),
                                   ('gone@example.org', 'Sales', 0);""")
    start(site, block_with("departments"), database.url)
    assert limits(site, "daily", NEWS, "sam@example.org", ALICE, "gone@example.org") == [5000, 1000, 200, 200]


def test_a_mailing_list_in_iredmails_tree_is_exempt(site: Site, directory: OpenLdap) -> None:
    # The names are iRedMail's, and the numbers are from the arc for examples.
    text = "EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15"
    schema = (f"attributetype ( 1.3.6.1.4.1.32473.1 NAME 'accountStatus' {text} )\n"
              f"attributetype ( 1.3.6.1.4.1.32473.2 NAME 'memberOfGroup' {text} )\n"
              "objectclass ( 1.3.6.1.4.1.32473.3 NAME 'mailUser' AUXILIARY MAY ( accountStatus $ memberOfGroup ) )")
    entries = (f"dn: cn=vmail,{BASE}\nobjectClass: person\nsn: vmail\nuserPassword: {PASSWORD}\n\n"
               f"dn: o=domains,{BASE}\nobjectClass: organization\n\n")
    for mail, status, group in (NEWS, "active", "bulk"), (ALICE, "active", "all"), ("x@a.test", "disabled", "bulk"):
        entries += (f"dn: mail={mail},o=domains,{BASE}\nobjectClass: inetOrgPerson\nobjectClass: mailUser\n"
                    f"cn: A\nsn: B\naccountStatus: {status}\nmemberOfGroup: {group}@example.org\n\n")
    directory.restart_with(entries, schema=schema)
    start(site, block_with("bulk"), directory.url)
    assert [row["key"] for row in site.mailweir.json("source", "show", "bulk")] == [NEWS]
    assert [accepted(site, login, 201) for login in (NEWS, ALICE)] == [201, 200]


@pytest.mark.parametrize("database", [MariaDb], ids=["mariadb"], indirect=True)
def test_the_hosting_example_enforces_the_panels_plans(site: Site, database: Database) -> None:
    database.execute(f"""
        CREATE TABLE plans (id int, messages_a_day int, recipients_a_message int);
        CREATE TABLE mailboxes (login varchar(255), plan_id int);
        INSERT INTO plans VALUES (1, 1, 2), (2, 0, 0), (3, NULL, NULL);
        INSERT INTO mailboxes VALUES ('{ALICE}', 1), ('{NEWS}', 2), ('plain@example.org', 3);
        CREATE USER mailweir@localhost;
        GRANT SELECT ON panel.* TO mailweir@localhost;""")
    site.mailweir.top_keys, tables = (CHECKOUT / "examples/hosting.toml").read_text().split("[notify]")
    (site.folder / "conf.d").mkdir()
    (site.folder / "conf.d/more.toml").write_text('[[rule]]\nname = "more"\nper = "user"\nperiod = "1h"\ncount = 7\n')
    start(site, "[notify]" + tables, database.socket_url)

    assert limits(site, "plan-daily", ALICE, NEWS, "plain@example.org") == [1, None, 200]
    assert limits(site, "user-hourly", ALICE) == [100]
    assert accepted(site, NEWS, 51) == 51
    outcome = site.send(login=ALICE, to=strangers(3))
    assert outcome.code == 250 and list(outcome.refused) == strangers(3)[2:]
    refusal = site.send(login=ALICE)
    assert refusal.code == 550
    assert re.search(r"allows 1 messages a day, and you have sent 1\. .* again at \S+:00:00", refusal.reply.text)
    assert limits(site, "more", ALICE) == [7], "the included file is read"
