"""Mail from the sendmail command, which has no client to take a refusal."""

from harness.config import hold_all, paced, rule
from harness.message import compose
from harness.site import ALICE, BOB, Site


def test_local_mail_is_delivered_up_to_the_limit_and_then_held_unchanged(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.mta.sendmail(ALICE, [BOB], compose())
    site.delivered(1)
    content = compose(body=b".\r\nQUIT\r\n")
    site.mta.sendmail(ALICE, [BOB], content)
    [held] = site.mailweir.wait_for_queue("paced")
    assert len(site.delivered()) == 1
    site.mailweir.output("queue", "release", held["id"])
    _, late = site.delivered(2)
    assert (late.sender, late.recipients) == (ALICE, [BOB])
    assert "X-Mailweir-Attempt" in late.headers_added_to(content)


def test_one_recipient_of_local_mail_is_held_alone(site: Site) -> None:
    site.start(hold_all(when={"recipient": ["@slow.example"]}))
    site.mta.sendmail(ALICE, ["Carol@slow.example", BOB], compose())
    [held] = site.mailweir.wait_for_queue("manual")
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]
    site.mailweir.output("queue", "release", held["id"])
    assert [mail.recipients for mail in site.delivered(2)] == [[BOB], ["Carol@slow.example"]]


def test_a_rule_for_local_mail_leaves_smtp_from_loopback_alone(site: Site) -> None:
    site.start(hold_all(when={"local": True}))
    site.mta.sendmail("cron@example.org", [BOB], compose())
    site.send(ALICE)
    assert [held["sender"] for held in site.mailweir.wait_for_queue("manual")] == ["cron@example.org"]
    assert [mail.sender for mail in site.delivered(1)] == [ALICE]


def test_local_mail_over_a_limit_is_bounced_and_not_stranded_by_a_refusal_at_rcpt(site: Site) -> None:
    site.start(rule(per="recipient", count=1, action="reject"))
    site.send(to=[BOB])
    site.delivered(1)
    site.mta.sendmail(ALICE, ["carol@example.net", BOB], compose())
    _, bounce = site.delivered(2)
    assert (bounce.sender, bounce.recipients) == ("", [ALICE])
    assert "configuration error" not in site.mta.log()
