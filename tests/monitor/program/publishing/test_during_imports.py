"""Reports show each lab's history, so none may be built from part of an import."""

import pytest

from monitor.analysis.simulate import Scheme, simulate_table
from monitor.errors import Conflict
from monitor.program.core import work
from monitor.program.imports import imports
from monitor.program.publishing import appeals, publications
from monitor.program.publishing.appeals import AppealDecision
from monitor.program.submissions import submissions
from monitor.program.tables.operations import Mail, Queue
from monitor.program.tables.publications import Publication, Report
from monitor.program.tables.rounds import Round
from monitor.program.tables.submissions import Submission
from monitor.sheets.source import Upload
from tests.support.publishing import BORDERLINE, publish, published_round, report_of, undrawn  # noqa: F401
from tests.support.site import words
from workers import jobs

pytestmark = pytest.mark.usefixtures("undrawn")

PASS = AppealDecision(True, "The section was damaged in the post.", "satisfactory")


def past_rounds():
    table = simulate_table(Scheme(labs=5, rounds=2, markers=("ER",)), [], seed=1)
    table = table.assign(round="Past " + table["round"].astype(str))
    return [Upload("synthetic.csv", table.to_csv(index=False).encode())]


def import_one_of_two_rounds(world):
    with pytest.raises(InterruptedError):
        imports.import_now(world.service, world.coordinator, past_rounds(), progress=stop_after_a_round)


def stop_after_a_round(share):
    if share > imports.READING_SHARE:
        raise InterruptedError


def test_authorising_waits_for_an_import_or_its_undoing_even_if_that_fails(world):
    round_id = world.closed_round()
    batch = world.do(imports.upload, world.coordinator, past_rounds())

    for ask in (imports.confirm, imports.ask_undo):
        world.settle()
        world.do(ask, world.coordinator, batch.id)
        with pytest.raises(Conflict, match="only part of each lab's history"):
            world.do(publications.request_publication, world.coordinator, round_id)

    world.do(work.postpone, work.claim(world.service, Queue.LONG), "OSError: No room")
    with pytest.raises(Conflict, match="Import 1 is being undone"):
        world.do(publications.request_publication, world.coordinator, round_id)


def test_an_import_that_begins_after_the_authorisation_halts_the_reports(world):
    round_id = world.closed_round()
    world.do(publications.request_publication, world.coordinator, round_id)
    import_one_of_two_rounds(world)
    jobs.drain(world.service, Queue.BACKGROUND)
    assert world.all(Report) == []
    assert world.one(Publication).halted.startswith("Import 1 has not finished")

    imports.import_now(world.service, world.coordinator, past_rounds())
    publish(world, round_id)
    history = report_of(world, round_id, "002").findings["history"]
    assert [row["round"] for row in history] == ["Past 1", "Past 2", "1"]


def test_an_appeal_that_is_upheld_during_an_import_leaves_its_amendment_to_staff(world):
    round_id = published_round(world, wrong={"002": BORDERLINE})
    appeal = world.do(appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "It was cracked")
    import_one_of_two_rounds(world)
    world.do(appeals.decide, world.administrator, appeal.id, PASS)
    world.settle()
    assert world.one(Publication).number == 1
    assert world.all(Mail, subject="Round 1 needs an amendment")


def test_an_undo_that_can_no_longer_be_done_does_not_hold_up_reports_for_good(site, world):
    table = simulate_table(Scheme(labs=5, rounds=1, markers=("ER",)), [], seed=1).assign(round="Past")
    for part in (table[table["lab"] != "005"], table):
        import_id, _ = imports.import_now(world.service, world.coordinator, [part])
    world.settle()
    past_id = world.one(Round).id
    world.do(imports.ask_undo, world.coordinator, import_id)
    with pytest.raises(Conflict, match="can be undone"):
        world.do(imports.keep, world.coordinator, import_id)

    # Before a worker gets to it, staff change the round that the two imports share.
    world.do(submissions.withdraw, world.coordinator, world.all(Submission)[0].id, "Wrong slide")
    jobs.drain(world.service, Queue.LONG)
    with pytest.raises(Conflict, match="Import 2 is being undone"):
        world.do(publications.request_publication, world.coordinator, past_id, "A slide was withdrawn")

    client = site.client(world.coordinator)
    page = words(client.get("/staff/history/2"))
    assert "staff have changed round Past" in page
    assert "Keep what is stored" in page
    world.do(imports.keep, world.coordinator, import_id)
    assert publish(world, past_id, "A slide was withdrawn").published_at
    assert "the rounds that it stored count" in words(client.get("/staff/history/2"))
