"""Each kind of scale through a whole round: reference, submissions, publication and export."""

from itertools import cycle

import pytest

import stainwatch
from monitor.program.core import analyses
from monitor.program.operations.exports import export_results
from monitor.program.rounds import defaults
from monitor.program.tables.analyses import Scope
from tests.support import publishing
from tests.support.labs import assert_same_analysis
from tests.support.world import CODES, CORES

# The reference, what a sound lab writes for it, and what lab 002 writes.
SLIDES = {
    "Ki-67": (["1", "10-15%", "60"], ["2", "12", ">50%"], ["0", "1", "1"]),
    "PD-L1 CPS": (["<1", "CPS 5", "30"], ["0", "1-9", ">=10"], ["0", "0", "0"]),
    "MLH1": (["lost", "intact", "retained"], ["L", "R", "no loss"], ["R", "R", "R"]),
    "p53": (["null", "wild type", "overexpression"], ["null", "WT", "OE"], ["WT", "WT", "OE"]),
}


@pytest.mark.parametrize("name", SLIDES)
def test_the_service_and_its_export_fail_the_same_lab(world, tmp_path, name):
    reference, sound, faulty = (dict(zip(CORES, cycle(texts))) for texts in SLIDES[name])
    world.do(defaults.take_preset, world.coordinator, name)
    round_id = world.open_round(markers=[name], reference=reference)
    world.submit_all(round_id, dict.fromkeys(CODES, sound) | {"002": faulty}, marker=name)
    world.close(round_id)
    with world.read() as session:
        served = analyses.current(session, world.challenge(round_id, name).marker_id, Scope.PROVISIONAL)
    verdicts = served.verdicts
    assert verdicts.loc[verdicts["verdict"] != "satisfactory", "lab"].tolist() == ["002"]

    for file, pieces in export_results(world.service, world.coordinator).items():
        (tmp_path / file).write_bytes(b"".join(pieces))
    [repeated] = stainwatch.analyze(tmp_path / "results.csv", tmp_path / "settings.json").markers
    assert_same_analysis(repeated, served)

    publishing.publish(world, round_id)
    assert "Unsatisfactory" in publishing.page_text(publishing.report_of(world, round_id, "002"))
