import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from monitor.errors import InputError
from stainwatch.output import INPUT_FILE
from stainwatch.reading import pairs, reading_options

if TYPE_CHECKING:
    from monitor.intake.imports import Choices
    from monitor.intake.read_options import ReadOptions
    from monitor.program.imports.preview import Preview

STEPS = 1000
_PAIRS: dict[str, Any] = {"multiple": True, "callback": pairs}


@click.command("import")
@click.argument("files", nargs=-1, type=INPUT_FILE)
@click.option("--preview", is_flag=True, help="Show what would be imported, and store nothing.")
@click.option("--undo", type=int, metavar="NUMBER", help="Take out what an earlier import added.")
@click.option("--date", "dates", **_PAIRS, metavar="ROUND=DATE", help="A round's date. May be repeated.")
@click.option("--dates", "dates_file", type=INPUT_FILE, help="A table with the columns round and date.")
@click.option(
    "--round-cutoff",
    "round_cutoffs",
    **_PAIRS,
    metavar="ROUNDS:MARKER=CUTOFF",
    help="The cut-off that held then, such as 1,2,3:ER=10%. May be repeated.",
)
@click.option("--rename-lab", "lab_codes", **_PAIRS, metavar="OLD=NEW", help="A lab's code today.")
@click.option("--renamed-labs", "labs_file", type=INPUT_FILE, help="A table with the columns old and new.")
@click.option("--rename-round", "round_names", **_PAIRS, metavar="OLD=NEW", help="Another name for a round.")
@click.option("--settings", type=INPUT_FILE, help="An export's settings.json, or another as for `analyze`.")
@reading_options
def command(
    files: tuple[Path, ...], preview: bool, undo: int | None, settings: Path | None, **options: Any
) -> None:
    """Import past rounds into the program, creating their labs and rounds.

    The files hold calls, a panel's grades, or both. They count as published, and send no mail.
    Importing a file again is harmless.
    """
    if bool(files) == (undo is not None) or (preview and not files):
        raise click.UsageError("Give the files to import, or else --undo NUMBER alone.")
    from monitor.errors import Refusal
    from monitor.program.core.access import OPERATOR
    from monitor.program.imports import imports
    from monitor.program.imports.settings_file import is_settings
    from stainwatch.runtime import open_service, reaching_database

    if settings and not is_settings(settings):
        raise click.BadParameter("Its name has to end in .json.", param_hint="--settings")
    if settings and settings not in files:
        files = (*files, settings)
    choices = _choices(**options)
    service = open_service(create=undo is None)
    try:
        doing = "Undoing" if undo else "Reading" if preview else "Importing"
        with reaching_database(), _progress_bar(doing) as progress:
            if undo is not None:
                imports.undo(service, OPERATOR, undo, progress)
                outcome = f"Import {undo} is undone."
            elif preview:
                outcome = _report(
                    imports.read_files(service, files, choices, progress)[1], "Nothing was stored."
                )
            else:
                number, shown = imports.import_now(service, OPERATOR, files, choices, progress)
                done = f"Imported. To take it out again: stainwatch import --undo {number}"
                outcome = _report(
                    shown, done if number else "Nothing is new: all of this was imported before."
                )
    except Refusal as refusal:
        raise InputError(str(refusal)) from refusal
    click.echo(outcome)


@contextmanager
def _progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    with click.progressbar(length=STEPS, label=label, file=sys.stderr) as bar:
        yield lambda share: bar.update(round(share * STEPS) - bar.pos)
        bar.update(STEPS - bar.pos)


def _choices(
    reading: "ReadOptions",
    dates: dict[str, str],
    dates_file: Path | None,
    round_cutoffs: dict[str, str],
    lab_codes: dict[str, str],
    labs_file: Path | None,
    round_names: dict[str, str],
) -> "Choices":
    from monitor.intake.import_choices import read_lab_codes, read_round_dates, typed_dates
    from monitor.intake.imports import Choices

    by_round: dict[str, dict[str, str]] = {}
    for scope, cutoff in round_cutoffs.items():
        rounds, _, marker = scope.rpartition(":")
        if not rounds or not marker.strip():
            raise click.BadParameter("Write it like 1,2,3:ER=10%.", param_hint="--round-cutoff")
        for name in rounds.split(","):
            by_round.setdefault(name.strip(), {})[marker.strip()] = cutoff
    return Choices(
        reading=reading,
        round_names=round_names,
        dates=(read_round_dates(dates_file) if dates_file else {}) | typed_dates(dates),
        cutoffs=by_round,
        lab_codes=(read_lab_codes(labs_file) if labs_file else {}) | lab_codes,
    )


def _report(shown: "Preview", outcome: str) -> str:
    from tabulate import tabulate

    if shown.problems:
        raise InputError(*shown.problems, *shown.options)
    headings, rows = shown.table()
    table = tabulate(rows, headings, disable_numparse=True)
    return "\n".join([*shown.file_notes, table, "", *shown.summary(), *shown.notes, outcome])
