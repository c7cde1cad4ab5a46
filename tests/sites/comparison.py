"""The steps of the test that every site has to pass."""

from difflib import unified_diff

from .fate import Fate, check_facts
from .layout import Layout, Mail
from .trial import Trial


def compare_fates(trial: Trial, layout: Layout) -> list[Fate]:
    """Sends each message without mailweir, through it, and through a hold. Returns the fates of the held ones."""
    settings = trial.admin.settings()
    fates = [fate_without_mailweir(trial, mail) for mail in layout.mails]
    _check_refusals(trial, layout)

    trial.set_up()
    for mail, fate in zip(layout.mails, fates):
        counted = trial.counted()
        assert trial.send(mail) == 250
        check_same(fate, trial.fate(mail), f"direct mail by {mail.way_in}")
        assert trial.counted() - counted == int(mail.facts.reaches_mailweir)
    held_fates = [_fate_after_hold(trial, mail, fate) for mail, fate in zip(layout.mails, fates)]
    _check_refusals(trial, layout)

    assert not (problems := trial.problems()), "\n".join(map(str, problems))
    assert "nothing to change" in trial.admin.setup("--apply")
    trial.admin.setup("--undo")
    assert trial.admin.settings() == settings
    return held_fates


def fate_without_mailweir(trial: Trial, mail: Mail) -> Fate:
    requests = trial.requests()
    assert trial.send(mail) == 250
    fate = trial.fate(mail)
    check_facts(mail, fate)
    assert [server for server in mail.facts.asks if trial.requests()[server] == requests[server]] == []
    return fate


def check_same(expected: Fate, found: Fate, what: str) -> None:
    difference = unified_diff(expected.outline(), found.outline(), "without mailweir", what, lineterm="")
    assert found == expected, "\n".join(difference)


def _fate_after_hold(trial: Trial, mail: Mail, expected: Fate) -> Fate:
    counted = trial.counted()
    trial.hold(mail)
    requests = trial.requests()
    trial.release()
    fate = trial.fate(mail)
    check_same(expected, fate, f"held mail by {mail.way_in}")
    assert trial.requests() == requests, "a server was asked again"
    assert trial.counted() - counted == int(mail.facts.reaches_mailweir)
    return fate


def _check_refusals(trial: Trial, layout: Layout) -> None:
    assert [mail for mail in layout.refused if trial.send(mail) < 500] == []
