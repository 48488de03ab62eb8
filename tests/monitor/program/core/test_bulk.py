from dataclasses import fields

import numpy as np
import pytest
from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError

from monitor.analysis.challenge import ChallengeCalls
from monitor.intake.call_fields import ANALYSED_FIELDS, CALL_FIELDS
from monitor.intake.calls import Call
from monitor.program.core.bulk import insert_calls
from monitor.program.tables.submissions import StoredCall, Submission


def test_each_call_field_is_read_stored_and_analysed_under_one_name():
    names = {field.name for field in CALL_FIELDS}
    assert {field.name for field in fields(Call)} == names | {"core", "raw"}
    assert set(StoredCall.__table__.columns.keys()) == names | {"submission_id", "core_id", "raw"}
    assert {field.name for field in ANALYSED_FIELDS} <= {field.name for field in fields(ChallengeCalls)}


def test_text_and_gaps_are_stored_as_given_and_a_refusal_is_sqlalchemys(any_world):
    world = any_world
    submission = world.submit(world.open_round(), "001")
    texts = ['5,5% "weak"\nfocal', "\\.", ""]
    columns = {
        "submission_id": [submission.id] * 3,
        "core_id": np.array([901, 902, 903]),
        "raw": texts,
        "level": np.array([1, 0, -1], np.int8),
        "percent": np.array([0.1 + 0.2, np.nan, 100]),
        "score": (None, None, None),
    }
    with world.write() as tx:
        insert_calls(tx.connection(), columns)
    stored = [world.one(StoredCall, core_id=core_id) for core_id in (901, 902, 903)]
    assert [call.raw for call in stored] == texts
    assert [(call.level, call.percent, call.score) for call in stored] == [
        (1, 0.1 + 0.2, None),
        (0, None, None),
        (-1, 100, None),
    ]
    with pytest.raises(IntegrityError), world.write() as tx:
        insert_calls(tx.connection(), columns)


def test_copied_rows_keep_their_values_and_get_their_defaults(any_world):
    world = any_world
    first = world.submit(world.open_round(), "001")
    protocol = {"clone": 'SP1\t"é"\\N\n'}
    rows = [{"slide_id": first.slide_id, "version": version, "protocol": protocol} for version in (2, 3)]
    with world.write() as tx:
        tx.execute(insert(Submission.__table__), rows, execution_options={"copy": True})
    copied = world.one(Submission, version=3)
    assert (copied.id, copied.protocol, copied.late, copied.reason) == (first.id + 2, protocol, False, None)
    with pytest.raises(IntegrityError), world.write() as tx:
        tx.execute(insert(Submission.__table__), rows, execution_options={"copy": True})
