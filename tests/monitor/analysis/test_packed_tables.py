from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from monitor.analysis import packed_tables
from monitor.analysis.columns import text, to_frame
from monitor.analysis.packed_tables import PackedTables, rows_where
from monitor.analysis.packing import LONG_TABLE, pack, unpack

TABLE = to_frame({"round": text(["1", "1", "2", "2"]), "lab": text(["007", None, "008", "007"])})
TABLE["errors"] = [0, 1, 2, 3]


@pytest.fixture
def converted(monkeypatch):
    """The number of rows in each frame that was made."""
    sizes = []
    as_frame = packed_tables.as_frame
    monkeypatch.setattr(packed_tables, "as_frame", lambda table: sizes.append(len(table)) or as_frame(table))
    return sizes


@pytest.mark.parametrize(
    ("wanted", "errors"),
    [
        ({"lab": "007"}, [0, 3]),
        ({"lab": {"007", "008"}, "round": "2"}, [2, 3]),
        ({"lab": "00"}, []),
        ({"lab": []}, []),
    ],
)
def test_only_the_chosen_rows_are_converted_and_they_equal_those_of_a_frame(wanted, errors, converted):
    stored = PackedTables({"results": pack(TABLE), "unread": b"not a stream"})
    rows = rows_where(stored, "results", **wanted)
    assert (rows["errors"].tolist(), converted) == (errors, [len(errors)])
    pd.testing.assert_frame_equal(rows, rows_where({"results": TABLE}, "results", **wanted))
    assert "unread" in stored


@pytest.mark.parametrize("tables", [{"results": TABLE}, PackedTables({"results": pack(TABLE)})])
def test_rows_come_with_the_columns_that_are_named(tables):
    assert rows_where(tables, "results", "errors", lab="007").to_dict("list") == {"errors": [0, 3]}


def test_a_long_table_comes_back_the_same_whole_or_in_part():
    rows = np.arange(LONG_TABLE)
    part = to_frame(
        {
            "lab": text([None if row % 7 == 0 else f"{row % 300:03}" for row in rows]),
            "note": text([None] * LONG_TABLE),
            "errors": rows % 257 - 1,
            "share": np.array([0.5, np.nan, np.inf, -np.inf, 1 / 3])[rows % 5],
            "estimate": np.sqrt(rows),
            "flagged": rows % 2 == 0,
        }
    )
    table = pd.concat([part, part.assign(lab=part["lab"] + "b")], ignore_index=True)  # as a refit extends one
    pd.testing.assert_frame_equal(unpack(pack(table)), table, check_exact=True)
    for labs in (["008", "299b"], ["nobody"]):
        expected = table[table["lab"].isin(labs)].reset_index(drop=True)
        chosen = rows_where(PackedTables({"results": pack(table)}), "results", lab=labs)
        pd.testing.assert_frame_equal(chosen, expected, check_exact=True)


def test_a_crowd_of_readers_shares_one_conversion(converted):
    stored = PackedTables({"results": pack(TABLE)})
    with ThreadPoolExecutor(8) as threads:
        frames = list(threads.map(stored.get, ["results"] * 32))
    assert converted == [4]
    assert all(frame is frames[0] for frame in frames)
    pd.testing.assert_frame_equal(frames[0], TABLE)
