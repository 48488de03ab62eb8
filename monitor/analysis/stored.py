"""One marker's analysis: flat tables that can be stored and read back quickly."""

import io
import zipfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from monitor.analysis.packed_tables import PackedTables, Wanted, rows_where
from monitor.analysis.packing import pack
from monitor.analysis.rules.flags import Concern, Flag, stored_flags

# Raise this when a table's columns or a method change: stored analyses must then be refitted.
FORMAT = 4

Tables = Mapping[str, pd.DataFrame]


class OtherFormat(ValueError):
    """Another release laid this analysis out."""


class Checkpoint(NamedTuple):
    """The drift tracker as it was before the latest round, which is the one most likely to change."""

    rounds: int  # that it had seen
    tracker: bytes


@dataclass(frozen=True, eq=False)
class RefitState:
    """What lets the next refit skip work."""

    digests: Sequence[str]  # of each round's inputs
    models: pd.DataFrame  # pooled accuracy, by a digest of the counts that it was fitted on
    checkpoints: Mapping[str, Checkpoint]  # by cut-off
    flags: Sequence[Flag]
    concerns: Sequence[Concern]  # for the alerts, which are updated only from a fresh analysis


@dataclass(frozen=True, eq=False)
class StoredState:
    """A `RefitState` as it is read back. It is stored apart from the tables, so no page fetches it."""

    frames: Tables  # none until `with_state`, and a refit then skips nothing
    flags = None  # the `flags` table holds them
    concerns = ()

    @classmethod
    def from_bytes(cls, saved: bytes) -> "StoredState":
        _, frames = _open_archive(saved, "state")
        return cls(frames)

    @property
    def digests(self) -> Sequence[str]:
        return self.frames["_rounds"]["digest"].tolist() if self.frames else ()

    @property
    def models(self) -> pd.DataFrame | None:
        return self.frames.get("_models")

    @property
    def checkpoints(self) -> Mapping[str, Checkpoint]:
        rows = self.frames["_trackers"].to_numpy() if "_trackers" in self.frames else ()
        return {cutoff: Checkpoint(rounds, tracker) for cutoff, rounds, tracker in rows}


@dataclass(frozen=True, eq=False)
class MarkerAnalysis:
    marker: str
    tables: Tables  # as `monitor.analysis.tables` declares them
    state: RefitState | StoredState

    def rows(self, table: str, *columns: str, **wanted: Wanted) -> pd.DataFrame:
        """Some of a table, such as one lab's or one round's. Pages read large tables this way."""
        return rows_where(self.tables, table, *columns, **wanted)

    @cached_property
    def raised(self) -> Sequence[Flag]:
        """The flags as objects, oldest round first."""
        return stored_flags(self.flags) if self.state.flags is None else self.state.flags

    def raised_in(self, round_name: str, labs: Collection[str]) -> list[Flag]:
        """One round's flags on these labs, and on groups."""
        flags = self.rows("flags", round=round_name)
        return stored_flags(flags[flags["lab"].isin(labs) | flags["lab"].isna()])

    @property
    def results(self) -> pd.DataFrame:
        """A row per round, cut-off and lab."""
        return self.tables["results"]

    def on_calls(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some table's rows, without the rounds that only a panel graded."""
        by_panel = self.rounds["round"][self.rounds["graded_on"] == "panel"]
        return rows[~rows["round"].isin(by_panel)] if len(by_panel) else rows

    @property
    def verdicts(self) -> pd.DataFrame:
        """A row per round and lab."""
        return self.tables["verdicts"]

    @property
    def labs(self) -> pd.DataFrame:
        """A row per cut-off and lab."""
        return self.tables["labs"]

    @property
    def cores(self) -> pd.DataFrame:
        return self.tables["cores"]

    @property
    def rounds(self) -> pd.DataFrame:
        """A row per round and cut-off."""
        return self.tables["rounds"]

    @property
    def flags(self) -> pd.DataFrame:
        return self.tables["flags"]

    @property
    def concerns(self) -> pd.DataFrame:
        return self.tables["concerns"]

    def to_bytes(self) -> bytes:
        """The tables, which are all that a reader needs."""
        return _archive(self.marker, "tables", self.tables)

    def state_to_bytes(self) -> bytes:
        return _archive(self.marker, "state", _state_frames(self.state))

    @classmethod
    def from_bytes(cls, saved: bytes) -> "MarkerAnalysis":
        """Each table is decoded when it is first read."""
        marker, tables = _open_archive(saved, "tables")
        return cls(marker, tables, StoredState({}))

    def with_state(self, saved: bytes) -> "MarkerAnalysis":
        """For a refit to carry on from. `saved` is this analysis's `state_to_bytes`."""
        return replace(self, state=StoredState.from_bytes(saved))


def _state_frames(state: RefitState | StoredState) -> Tables:
    if isinstance(state, StoredState):
        return state.frames
    frames = {"_rounds": pd.DataFrame({"digest": state.digests}), "_models": state.models}
    if state.checkpoints:
        rows = [(cutoff, *checkpoint) for cutoff, checkpoint in state.checkpoints.items()]
        frames["_trackers"] = pd.DataFrame(rows, columns=["cutoff", "rounds", "tracker"])
    return frames


def _archive(marker: str, folder: str, frames: Tables) -> bytes:
    """A zip archive of Arrow streams."""
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr(zipfile.ZipInfo("format"), str(FORMAT))
        archive.writestr(zipfile.ZipInfo("marker"), marker)
        for name, frame in frames.items():
            archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), pack(frame))
    return saved.getvalue()


def _open_archive(saved: bytes, folder: str) -> tuple[str, PackedTables]:
    """The marker's name, and the frames."""
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        if (found := int(archive.read("format"))) != FORMAT:
            raise OtherFormat(f"This analysis has format {found}, and only format {FORMAT} can be read.")
        paths = [path for path in archive.namelist() if path.startswith(f"{folder}/")]
        streams = {path.removeprefix(f"{folder}/"): archive.read(path) for path in paths}
        return archive.read("marker").decode(), PackedTables(streams)
