"""All results as files that `stainwatch analyze` and `stainwatch rates` read back to the stored analyses."""

import io
import zipfile
from collections.abc import Collection, Iterable, Iterator

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.analysis.files.export import export
from monitor.analysis.files.export_panel import panel_sheet
from monitor.analysis.files.rounds_file import RoundsFile
from monitor.documents.spreadsheet import render_csv
from monitor.errors import Conflict
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.service import Service
from monitor.program.publishing.publications import changed_since_published
from monitor.program.rates import count_files
from monitor.program.rounds.challenges import begun_challenges, load_calls
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState

RESULTS = "results.csv"
PANEL = "panel.csv"
COUNTS = "rates/counts.csv"  # apart, so that `import DIR/*.csv` still takes only rounds' files
SETTINGS = "settings.json"
ROWS_AT_ONCE = 100_000


def export_results(service: Service, actor: Actor) -> dict[str, Iterable[bytes]]:
    """Each file in pieces, by name. It holds open rounds' answers and case ids, so it is audited."""
    require_impartial(actor)
    with service.read() as session:
        challenges = _challenges(session)
        begun = [load_calls(session, challenge) for challenge in challenges]
        corrected = {one.round.name for one in challenges if changed_since_published(session, one)}
        unpublished = set(session.scalars(select(Round.name).where(Round.state != RoundState.PUBLISHED)))
        counts = count_files.export_table(session, actor)
    tables = {COUNTS: counts}
    settings: dict[str, Iterable[bytes]] = {}
    if any(calls.participants for calls in begun):
        table, rounds_file = export(begun)
        tables = {RESULTS: table, PANEL: panel_sheet(begun, rounds_file), **tables}
        if len(tables[PANEL]):
            rounds_file = rounds_file.model_copy(update={"panel": PANEL})
        rounds_file = _marking(rounds_file, unpublished, "unpublished")
        rounds_file = _marking(rounds_file, corrected, "awaits_amendment")
        settings[SETTINGS] = [rounds_file.to_json().encode()]
    elif counts.empty:
        raise Conflict("There are no results to export yet.")
    files: dict[str, Iterable[bytes]] = {name: _pieces(one) for name, one in tables.items() if len(one)}
    rows = sum(map(len, tables.values()))
    with service.write() as tx:
        audit_trail.record(tx, actor, "exported results", "All rounds", after={"rows": rows})
    return files | settings


def export_archive(service: Service, actor: Actor) -> bytes:
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in export_results(service, actor).items():
            with archive.open(name, "w", force_zip64=True) as file:
                file.writelines(pieces)
    return saved.getvalue()


def _marking(rounds_file: RoundsFile, names: Collection[str], key: str) -> RoundsFile:
    marked = [
        setup.model_copy(update={key: True}) if setup.round in names else setup
        for setup in rounds_file.rounds
    ]
    return rounds_file.model_copy(update={"rounds": tuple(marked)})


def _pieces(table: pd.DataFrame) -> Iterator[bytes]:
    """Millions of rows as text at once would take gigabytes."""
    for start in range(0, len(table), ROWS_AT_ONCE):
        piece = render_csv(table.iloc[start : start + ROWS_AT_ONCE])
        yield piece.partition(b"\n")[2] if start else piece  # one header


def _challenges(session: Session) -> list[Challenge]:
    marker_ids = session.scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all()
    return [challenge for marker_id in marker_ids for challenge in begun_challenges(session, marker_id)]
