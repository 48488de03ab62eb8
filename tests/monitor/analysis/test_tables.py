import numpy as np
import pytest
from hypothesis import given

from monitor.analysis import tables
from monitor.analysis.analyze import analyze_marker
from monitor.analysis.stored import MarkerAnalysis
from tests.support.labs import programs

DECLARED = {one.name: one for one in vars(tables).values() if isinstance(one, tables.ResultTable)}


@given(programs())
def test_any_analysis_has_the_declared_columns_and_types_and_keeps_its_flags_when_stored(program):
    analysis = analyze_marker(program[0])
    stored = MarkerAnalysis.from_bytes(analysis.to_bytes())
    assert stored.raised == analysis.raised
    for name, frame in stored.tables.items():
        declared = [(column, np.dtype(kind).kind) for column, kind in DECLARED[name].columns.items()]
        assert [(column, dtype.kind) for column, dtype in frame.dtypes.items()] == declared


def test_a_column_that_is_not_declared_is_refused_by_name():
    with pytest.raises(KeyError, match="differ in: hint, message"):
        tables.CAUSES.rows(1, round="1", lab="007", cause="grid", hint="Turn it round.")
