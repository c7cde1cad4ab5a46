"""MTAs that know their next hop by a provider's name, so that their logs have it in relay=."""

from pathlib import Path

from .config import table
from .dns import BIGMAIL_HOST
from .mailweir import Json
from .mta import Wiring
from .port import LOOPBACK
from .postfix import Postfix
from .sendmail import Sendmail
from .site import Site
from .wait import wait_until


def with_private_etc(folder: Path, files: dict[str, str]) -> list[str | Path]:
    """Returns a launcher, whose command alone sees these files in /etc."""
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
    script = 'for file in "$0"/*; do mount --bind "$file" "/etc/${file##*/}"; done; exec "$@"'
    return ["unshare", "--mount", "sh", "-ec", script, folder]


class NamedPostfix(Postfix):
    def _master_command(self) -> list[str | Path]:
        files = {"hosts": f"{LOOPBACK} localhost\n{LOOPBACK} {BIGMAIL_HOST}\n", "nsswitch.conf": "hosts: files\n"}
        return with_private_etc(self._wiring.folder / "names", files) + super()._master_command()

    def _main_cf(self) -> str:
        return super()._main_cf().replace(f"relayhost = [{LOOPBACK}]", f"relayhost = [{BIGMAIL_HOST}]")


class NamedSendmail(Sendmail):
    """sendmail_preload.c resolves the name."""

    def __init__(self, wiring: Wiring, aliases: str = "") -> None:
        super().__init__(wiring, mc=f"define(`SMART_HOST', `relay:[{BIGMAIL_HOST}]')dnl", aliases=aliases)


def feedback(site: Site, **keys: object) -> str:
    keys.setdefault("log", str(site.folder / "mta/maillog"))
    return table("feedback", **keys)


def bigmail(site: Site) -> Json:
    """What `providers` says of the one provider, or nothing before its first mail."""
    return next(iter(site.mailweir.json("providers")), {})


def wait_for_outcomes(site: Site, **counts: int) -> Json:
    """Waits for just these counts, so one too many is a timeout."""
    def report() -> Json | None:
        found = bigmail(site)
        return found if {name: found.get(name, 0) for name in counts} == counts else None

    try:
        return wait_until(report, f"the outcomes {counts}")
    except TimeoutError as error:
        error.add_note(f"they are {bigmail(site)}")
        raise


def send_to(site: Site, *mailboxes: str, login: str = "alice") -> int:
    """Sends one message, for which no report of a bounce will add to the counts. Returns the reply code."""
    return site.send(f"{login}@example.org", [f"<{mailbox}> NOTIFY=NEVER" for mailbox in mailboxes], login=login).code
