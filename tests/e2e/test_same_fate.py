"""After mailweir setup postfix, held mail has the fate of direct mail, whatever else the site has set up."""

from contextlib import closing
from random import Random

import pytest

from harness.scale import SEED, sized
from sites import (access_tables, addresses, content_checks, filtering, partial_holds, postfix_settings, privacy,
                   products, ways_in)
from sites.amavis import Amavis
from sites.comparison import compare_fates
from sites.layout import Facts, Layout
from sites.opendkim import OpenDkim
from sites.parts import local, main, sends, submission, submitted
from sites.random_site import random_site
from sites.trial import running

GROUPS = (products, ways_in, privacy, filtering, access_tables, content_checks, addresses, partial_holds,
          postfix_settings)
SITES = [pytest.param(layout, id=name.replace(" ", "_")) for group in GROUPS for name, layout in group.SITES.items()]


@pytest.mark.parametrize("layout", SITES)
def test_held_mail_has_the_fate_of_direct_mail(layout: Layout) -> None:
    with running(layout) as trial:
        compare_fates(trial, layout)


@pytest.mark.parametrize("number", range(sized(6, 300)))
def test_features_combined_at_random(number: int) -> None:
    layout = random_site(Random(f"{SEED}.{number}"))
    print(layout)
    with running(layout) as trial:
        compare_fates(trial, layout)


def test_real_amavis_scans_held_mail_and_real_opendkim_signs_it_once() -> None:
    facts = Facts(has=["X-Virus-Scanned: ", "DKIM-Signature: "])
    layout = (products.AMAVIS + main(smtpd_milters="unix:@etc@/opendkim", non_smtpd_milters="$smtpd_milters")
              + submission() + sends(submitted(headers="Cc:  <carol@example.org>\n", facts=facts), local(facts=facts)))
    with (running(layout) as trial,
          closing(Amavis(trial.site.folder / "amavis", trial.port("amavis"), trial.port("back"))) as amavis,
          closing(OpenDkim(trial.site.folder / "opendkim", trial.admin.folder / "opendkim")) as opendkim):
        amavis.wait_until_ready()
        opendkim.wait_until_ready()
        fates = compare_fates(trial, layout)
        assert [opendkim.signatures(copy.content) for fate in fates for copy in fate.copies] == [[True], [True]]
