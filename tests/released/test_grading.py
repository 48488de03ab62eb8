"""Rounds that the first release opened keep its flat pass mark. What comes after is graded by harm."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pyarrow as pa
from sqlalchemy import select

from monitor.program.core import analyses
from monitor.program.publishing import appeals, publications
from monitor.program.rounds import slides
from monitor.program.tables.analyses import Scope
from monitor.program.tables.imports import Import
from monitor.program.tables.publications import Appeal
from monitor.program.tables.rounds import Program, ProgramMarker, Round
from tests.support.released import unpack, verified


def verdicts_in(table, marker):
    return {(marker, row["round"], row["lab"]): row["verdict"] for row in table}


def as_the_release_graded(path):
    """From the provisional analyses in its backup."""
    with closing(sqlite3.connect(unpack(path))) as connection:
        stored = connection.execute("SELECT content FROM analyses WHERE scope = 'provisional'").fetchall()
    verdicts = {}
    for (content,) in stored:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            table = pa.ipc.open_stream(archive.read("tables/verdicts")).read_all().to_pylist()
            verdicts |= verdicts_in(table, archive.read("marker").decode())
    return verdicts


def way_of_grading(row):
    return row.thresholds.grading, row.thresholds.voting, row.thresholds.lone_reference


def test_opened_rounds_stay_flat_while_the_draft_and_the_program_take_the_new_defaults(any_released):
    assert {round_.name: way_of_grading(round_) for round_ in any_released.all(Round)} == {
        **dict.fromkeys(["2025-A", "2025-B", "1", "2", "3", "4"], ("flat", "every_lab", "trusted")),
        "5": ("harm", "sound_labs", "checked"),
    }
    assert way_of_grading(any_released.one(Program)) == ("harm", "sound_labs", "checked")


def test_every_opened_round_gives_the_verdicts_that_the_release_gave(released, tmp_path):
    then = as_the_release_graded(tmp_path / "backup")
    released.settle()
    today = {}
    with released.read() as session:
        for marker in session.scalars(select(ProgramMarker)).all():
            if analysis := analyses.current(session, marker.id, Scope.PROVISIONAL):
                today |= verdicts_in(analysis.verdicts.to_dict("records"), marker.name)
    assert {round_name for _, round_name, _ in then} == {"2025-A", "2025-B", "1", "2", "3", "4"}
    assert {key: today.get(key) for key in then} == then
    # The release had yet to refit HER2 for the open round.
    assert {key[:2] for key in today.keys() - then.keys()} <= {("HER2", "4")}


def test_correcting_a_section_in_a_round_that_it_published_is_neither_tampering_nor_news(released):
    round_id = released.round_id("1")
    slide_id = released.slide_id(round_id, "002")
    released.do(slides.record_shipping, released.coordinator, slide_id, slides.Shipping(section=500))
    assert "await an amendment" not in verified(released)
    with released.read() as session:
        assert not publications.amendment_due(session, session.get_one(Round, round_id))


def test_an_appeal_against_its_report_is_held_against_that_report(released):
    with released.read() as session:
        appeal = session.scalars(select(Appeal).filter_by(state="open")).one()
        assert appeals.regraded(session, appeal) == appeals.Regraded(appeal.verdict, is_a_remedy=False)
        assert all(session.scalars(select(Import.started_by)))
