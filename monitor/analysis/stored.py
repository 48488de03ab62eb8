"""One marker's analysis: flat tables that can be stored and read back quickly."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

# Raise this when a table's columns or a method change: stored analyses must then be refitted.
FORMAT = 1

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class MarkerAnalysis:
    marker: str
    tables: Mapping[str, pd.DataFrame]
    state: Mapping[str, pd.DataFrame]  # what lets the next refit skip work

    @property
    def results(self) -> pd.DataFrame:
        """A row per round, cut-off and lab."""
        return self.tables["results"]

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

    def to_bytes(self) -> bytes:
        """A zip archive of Arrow streams."""
        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w") as archive:
            archive.writestr(zipfile.ZipInfo("format"), str(FORMAT))
            archive.writestr(zipfile.ZipInfo("marker"), self.marker)
            for folder, frames in (("tables", self.tables), ("state", self.state)):
                for name, frame in frames.items():
                    archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), _pack(frame))
        return saved.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> "MarkerAnalysis":
        folders: dict[str, dict[str, pd.DataFrame]] = {"tables": {}, "state": {}}
        with zipfile.ZipFile(io.BytesIO(saved)) as archive:
            if (found := int(archive.read("format"))) != FORMAT:
                raise ValueError(f"This analysis has format {found}, and only format {FORMAT} can be read.")
            for path in archive.namelist():
                folder, _, name = path.partition("/")
                if name:
                    folders[folder][name] = _unpack(archive.read(path))
            return cls(archive.read("marker").decode(), **folders)


def _pack(frame: pd.DataFrame) -> bytes:
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).replace_schema_metadata()
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _unpack(stream: bytes) -> pd.DataFrame:
    frame: pd.DataFrame = pa.ipc.open_stream(stream).read_all().to_pandas(use_threads=False)
    return frame
