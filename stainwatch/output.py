"""What every file command does with its result: `--json`, `--out`, or a summary."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import click

from monitor.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from monitor.documents.document import Document


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def tables(self) -> Mapping[str, "pd.DataFrame"]: ...


R = TypeVar("R", bound=Result)
F = TypeVar("F", bound=Callable[..., Any])

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def output_options(command: F) -> F:
    """Add the parameters `as_json` and `out`."""
    as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
    out = click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        help="Write the report, its charts and its tables to this folder.",
    )
    return as_json(out(command))


def deliver(result: R, describe: Callable[[R], "Document"], *, as_json: bool, out: Path | None) -> None:
    from monitor.documents.text import render_text

    if out:
        try:
            _write_folder(out, result, describe(result))
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    click.echo(_as_json(result) if as_json else render_text(describe(result)))


def _as_json(result: Result) -> str:
    return json.dumps(result.to_dict(), allow_nan=False)


def _write_folder(folder: Path, result: Result, document: "Document") -> None:
    from monitor.documents.about import report_xlsx
    from monitor.documents.document import Document
    from monitor.documents.pdf import render_pdf

    folder.mkdir(parents=True, exist_ok=True)
    drawn = Document.thaw(document.freeze())
    (folder / "report.pdf").write_bytes(render_pdf(drawn))
    (folder / "report.xlsx").write_bytes(report_xlsx(result.tables(), document))
    (folder / "report.json").write_text(_as_json(result), encoding="utf-8")
    for chart in drawn.charts:
        (folder / f"{chart.name}.svg").write_text(chart.draw(), encoding="utf-8")
    click.echo(f"Wrote the report to {folder}.", err=True)
