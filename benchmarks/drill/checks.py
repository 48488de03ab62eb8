"""What has to be true after the drill. Each check yields what it finds wrong."""

import datetime as dt
import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
from click.testing import CliRunner, Result
from sqlalchemy import func, select

from benchmarks.clock import STEP_SECONDS
from benchmarks.drill.labs import Labs
from benchmarks.installation import Installation
from monitor.analysis.files.program import ProgramAnalysis
from monitor.analysis.tables import OPTIMAL_PROTOCOLS, PASS_RATES, PROTOCOL_ADVICE
from monitor.program.core import analyses
from monitor.program.tables.alerts import Alert, AlertEvent, AlertFlag
from monitor.program.tables.analyses import Scope
from monitor.program.tables.operations import AuditEntry, Mail
from monitor.program.tables.rounds import Challenge, Core, ProgramMarker, Round, RoundState, Slide
from monitor.program.tables.submissions import StoredCall, Submission
from stainwatch.cli import main
from tests.support.servers import MailServer

LIVE = ~Round.imported
# Their noise is seeded by a secret that no export holds.
NOISY_TABLES = {PASS_RATES.name, OPTIMAL_PROTOCOLS.name, PROTOCOL_ADVICE.name}


def problems(site: Installation, labs: Labs, mail: MailServer) -> list[str]:
    export = site.folder / "export"
    run(site, "export", export)
    settings = export / "settings.json"
    analyzed = json.loads(run(site, "analyze", export / "results.csv", "--settings", settings, "--json"))
    return [
        *(f"A lab was answered: {one}" for one in labs.surprises),
        *(f"{name} ended by itself." for name, one in site.processes.items() if one.poll() is not None),
        *_submissions(site, labs),
        *_counted(site, labs, pd.read_csv(export / "results.csv", dtype=str)),
        *_closes(site, labs),
        *_duplicates(site),
        *_alerts(site, analyzed),
        *_mail(site, mail),
        *_analyses(site, analyzed),
        *_verified(site),
    ]


def _invoke(site: Installation, *arguments: object) -> Result:
    """In this process, which has loaded the libraries already."""
    env = dict.fromkeys(os.environ) | site.environment
    return CliRunner().invoke(main, [str(one) for one in arguments], env=env, catch_exceptions=False)


def run(site: Installation, *arguments: object) -> str:
    result = _invoke(site, *arguments)
    if result.exit_code:
        raise RuntimeError(f"stainwatch {arguments[0]} failed:\n{result.output[-3000:]}")
    return result.stdout


def counts(site: Installation, mail: MailServer) -> dict[str, int]:
    queries = {
        "rounds closed": select(Round.id).where(LIVE, Round.closed_at.is_not(None)),
        "rounds published": select(Round.id).where(LIVE).filter_by(state=RoundState.PUBLISHED),
        "alerts": select(Alert.id),
        "letters": select(Mail.id),
    }
    repeats = len(mail.received) - len({letter["Message-ID"] for _, letter in mail.received})
    return {name: len(site.rows(query)) for name, query in queries.items()} | {"letters sent twice": repeats}


def _submissions(site: Installation, labs: Labs) -> Iterator[str]:
    """Each acknowledged submission is stored once, call for call, and nothing else is."""
    key, stored = Submission.idempotency_key, defaultdict(list)
    query = select(key, Submission.slide_id, Core.label, StoredCall.raw).join_from(Submission, StoredCall)
    for one, *call in site.rows(query.join(Core, Core.id == StoredCall.core_id).where(key.is_not(None))):
        stored[one].append(tuple(call))
    for one, sheet in labs.acknowledged.items():
        if sorted(stored.pop(one, [])) != sorted((sheet.slide_id, *call) for call in sheet.entries.items()):
            yield f"Submission {one} was acknowledged, and is not stored as it was sent."
    for one in stored:
        yield f"Submission {one} is stored, and was not acknowledged."


def _counted(site: Installation, labs: Labs, exported: pd.DataFrame) -> Iterator[str]:
    """The export holds each slide's last acknowledged percentages."""
    names = dict(site.rows(select(Round.id, Round.name)))
    exported = exported.assign(percent=exported["result"].str.extract(r"([\d.]+%)")[0])
    slides = dict(list(exported.groupby(["round", "marker", "lab"])))
    for sheet in {sheet.slide_id: sheet for sheet in labs.acknowledged.values()}.values():
        rows = slides.get((names[sheet.round_id], sheet.marker, sheet.lab), exported[:0])
        found = dict(zip(rows["core"], rows["percent"], strict=True))
        if any(found.get(core) != text for core, text in sheet.entries.items() if text.endswith("%")):
            yield f"The last results for slide {sheet.slide_id} do not count."


def _closes(site: Installation, labs: Labs) -> Iterator[str]:
    query = select(AuditEntry.round_id, func.count()).filter_by(action="closed round")
    closes = dict(site.rows(query.group_by(AuditEntry.round_id)))
    if closes != {one: 1 for (one,) in site.rows(select(Round.id).where(LIVE, Round.id != labs.round_id))}:
        yield f"Each past round should have closed once. By round: {closes}"
    received = select(Submission.id, Submission.received_at, Round.closed_at, Slide.absent)
    received = received.select_from(Submission).join(Slide).join(Challenge).join(Round)
    for one, arrived_at, closed_at, absent in site.rows(received.where(LIVE)):
        if absent or (closed_at and _real_time(arrived_at, labs) > _real_time(closed_at, labs)):
            yield f"Submission {one} arrived after the close, or its lab was marked absent."


def _real_time(stored: dt.datetime, labs: Labs) -> dt.datetime:
    """A drill is shorter than the clock's step, so only the stepped clock gives a time before it."""
    return stored + dt.timedelta(seconds=STEP_SECONDS) if stored < labs.started_at else stored


def _duplicates(site: Installation) -> Iterator[str]:
    """An alert can clear and return, or come again in a later round, but is raised and mailed once."""
    once = {
        "alert": select(Alert.marker_id, Alert.subject).filter_by(closed_at=None),
        "audit entry": select(AuditEntry.subject).filter_by(action="raised alert"),
        "event": select(AlertEvent.alert_id, AlertEvent.text).where(AlertEvent.text.startswith("Flagged")),
        "letter": select(Mail.recipient, Mail.subject, Mail.body).where(
            Mail.subject.regexp_match("^Urgent|closed$|is ready$")
        ),
    }
    for what, query in once.items():
        yield from (f"A duplicate {what}: {row}" for row, n in Counter(site.rows(query)).items() if n > 1)


def _alerts(site: Installation, analyzed: dict[str, Any]) -> Iterator[str]:
    """Open alerts hold only flags of `analyze`, and all those of a concern to act on in the last round."""
    live = {name for (name,) in site.rows(select(Round.name).where(LIVE))}
    flags = set()
    for flag in analyzed["flags"]:
        flags.add((flag["round"], flag["marker"], flag["lab"] or "", flag["rule"], flag["message"]))
    query = select(Round.name, ProgramMarker.name, AlertFlag.lab, AlertFlag.rule, AlertFlag.message)
    query = query.join_from(AlertFlag, Round).join(Alert).join(ProgramMarker)
    held = set(
        map(tuple, site.rows(query.where(LIVE, AlertFlag.gone_at.is_(None), Alert.closed_at.is_(None))))
    )
    yield from (f"An alert has a flag that `analyze` lacks: {flag}" for flag in held - flags)

    last_round = max(live, key=[row["round"] for row in analyzed["verdicts"]].index)
    for concern in analyzed["concerns"]:
        if concern["level"] == "act" and concern["round"] == last_round:
            subject = (last_round, concern["marker"], concern["lab"] or "")
            missing = {flag for flag in flags if flag[:3] == subject} - held
            yield from (f"No open alert has {flag}" for flag in missing)


def _mail(site: Installation, mail: MailServer) -> Iterator[str]:
    arrived = {letter["Message-ID"]: (*to, letter["Subject"]) for to, letter in mail.received}
    written = Counter(map(tuple, site.rows(select(Mail.recipient, Mail.subject))))
    yield from (f"A letter never arrived: {letter}" for letter in written - Counter(arrived.values()))


def _verified(site: Installation) -> Iterator[str]:
    result = _invoke(site, "verify")
    if result.exit_code:
        yield f"`verify` says: {result.output[-3000:]}"


def _analyses(site: Installation, analyzed: dict[str, Any]) -> Iterator[str]:
    with site.service.read() as session:
        marker_ids = session.scalars(select(ProgramMarker.id).order_by(ProgramMarker.id)).all()
        stored = [
            one for marker in marker_ids if (one := analyses.current(session, marker, Scope.PROVISIONAL))
        ]
    program = ProgramAnalysis(stored, (), ())
    tables = program.to_dict()
    for name in sorted(program.tables().keys() - NOISY_TABLES):
        yield from list(differences(tables[name], analyzed[name], f"The stored {name}"))[:3]


def differences(stored: Any, analyzed: Any, where: str) -> Iterator[str]:
    if isinstance(stored, list) and isinstance(analyzed, list):
        stored, analyzed = dict(enumerate(stored)), dict(enumerate(analyzed))
    if isinstance(stored, dict) and isinstance(analyzed, dict):
        for key in stored | analyzed:
            yield from differences(stored.get(key), analyzed.get(key), f"{where}[{key}]")
    elif isinstance(stored, float) and isinstance(analyzed, float):
        if not math.isclose(stored, analyzed, rel_tol=1e-6, abs_tol=1e-9):
            yield f"{where} is {stored}, and the command gives {analyzed}."
    elif stored != analyzed:
        yield f"{where} is {stored!r}, and the command gives {analyzed!r}."
