"""Check what was published, and name every difference.

There are three checks: stored bytes against their checksums, published figures against a recomputation
from the frozen inputs, and those inputs against the database.
"""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from monitor.analysis.stored import FORMAT, MarkerAnalysis
from monitor.jsonable import jsonable
from monitor.program.core.service import Service
from monitor.program.publishing import changed_inputs, methods, publications, snapshots
from monitor.program.publishing.figures import SUBJECT, Comparison
from monitor.program.publishing.published_reports import checksum
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.challenges import read_calls
from monitor.program.rounds.counting import in_order
from monitor.program.tables.publications import Publication, PublishedChallenge, Report, Snapshot
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState
from monitor.reports.publication.facts import Facts
from monitor.reports.publication.findings import Findings, verdicts_of
from monitor.reports.publication.round_findings import RoundFindings
from monitor.wording import lab_name

Reports = Mapping[str | None, Findings]  # by lab code, and the round's summary under None


@dataclass(frozen=True)
class Check:
    subject: str
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth knowing, but no failure


def verify(service: Service) -> Iterator[Check]:
    """Each publication is read in a transaction of its own, so that a long run holds nothing up."""
    with service.read() as session:
        rounds = in_order(session.scalars(select(Round).filter_by(state=RoundState.PUBLISHED)))
        issued = [one.id for round_ in rounds for one in reversed(publications.issued(session, round_.id))]
    for publication_id in issued:
        with service.read() as session:
            yield _check_publication(session, session.get_one(Publication, publication_id))
    with service.read() as session:
        for snapshot in snapshots.newest(session):
            if snapshot.publication_id is None and snapshot.inputs["own"]:
                marker = session.get_one(ProgramMarker, snapshot.analysis.marker_id)
                check = Check(f"{marker.name} history since the last import or upgrade")
                _recompute(session, check, [snapshot])
                yield check
        if rounds:
            yield _check_database(session)


def _check_publication(session: Session, publication: Publication) -> Check:
    check = Check(f"Round {publication.round.name}, {publication.code}")
    facts = Facts.model_validate(publication.facts)
    reports = {}
    query = select(Report).filter_by(publication_id=publication.id).options(undefer("*"))
    for report in session.scalars(query.order_by(Report.id).execution_options(yield_per=20)):
        lab = report.lab.code if report.lab else None
        if checksum(report) != report.checksum:
            check.differences.append(f"{_name(lab)}: the stored report is not the one that was issued.")
        reports[lab] = _with_listed_verdicts(report.findings, report.verdicts)
    for lab in (None, *facts.labs):
        if lab not in reports:
            check.differences.append(f"{_name(lab)}: the report is missing.")
    stored = [one for one in snapshots.of_publication(session, publication.id) if one.inputs["own"]]
    _recompute(session, check, stored, facts, reports)
    return check


def _recompute(
    session: Session,
    check: Check,
    stored: Sequence[Snapshot],
    facts: Facts | None = None,
    reports: Reports | None = None,
) -> None:
    """Refit the snapshots, and compare their tables and any reports that were cut from them."""
    try:
        challenge_calls = frozen_calls.load(session, snapshots.cited([one.inputs for one in stored]))
    except frozen_calls.Damaged as error:
        check.differences.append(str(error))
        return
    fitted = [analysis for one in stored if (analysis := snapshots.fit(one.inputs, challenge_calls))]
    comparison = Comparison({name for one in stored for name in methods.changed_since(one.inputs)})
    if facts and reports:
        if lost := facts.markers.keys() - {analysis.marker for analysis in fitted}:
            check.differences.append(f"The snapshot of {', '.join(sorted(lost))} is missing.")
        else:
            _compare_reports(comparison, reports, RoundFindings(facts, challenge_calls.values(), fitted))
    for snapshot, analysis in zip(stored, fitted, strict=True):
        _compare_history(comparison, check, snapshot, analysis)
    check.differences.extend(comparison.differences)
    check.notes.extend(comparison.notes)


def _compare_reports(comparison: Comparison, reports: Reports, findings: RoundFindings) -> None:
    recomputed = {}
    for lab in reports:
        again = findings.summary() if lab is None else findings.of_lab(lab)
        recomputed[lab] = _with_listed_verdicts(jsonable(again), verdicts_of(again))
    # Apart, because the summary's table of cores has other columns than a lab's.
    summary = [lab for lab in reports if lab is None]
    labs = [lab for lab in reports if lab is not None]
    for readers in (summary, labs):
        comparison.add(_stacked(reports, readers), _stacked(recomputed, readers))


def _with_listed_verdicts(findings: Findings, verdicts: Mapping[str, str]) -> Findings:
    """A report holds its verdicts a second time, for lists of reports."""
    listed = [{"marker": marker, "verdict": verdict} for marker, verdict in verdicts.items()]
    return findings | {"listed verdict": listed}


def _stacked(reports: Reports, readers: Sequence[str | None]) -> dict[str, pd.DataFrame]:
    """These reports' rows as one table per name, which is far quicker to compare than hundreds."""
    tables: Findings = defaultdict(list)
    for lab in readers:
        for name, rows in reports[lab].items():
            tables[name] += [{SUBJECT: _name(lab), **row} for row in rows]
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _compare_history(comparison: Comparison, check: Check, snapshot: Snapshot, again: MarkerAnalysis) -> None:
    """The tables behind labs' history pages."""
    if snapshot.inputs["format"] != FORMAT:
        check.notes.append(
            f"The {again.marker} history tables are an earlier release's, and were not compared."
        )
        return
    try:
        stored = MarkerAnalysis.from_bytes(snapshot.analysis.content)
    except (KeyError, ValueError, zipfile.BadZipFile) as error:
        check.differences.append(f"The stored analysis of {again.marker} cannot be read: {error}")
        return
    subject = {SUBJECT: f"{again.marker} history"}
    comparison.add(
        {name: table.assign(**subject) for name, table in stored.tables.items()},
        {name: table.assign(**subject) for name, table in again.tables.items()},
    )


def _check_database(session: Session) -> Check:
    """A change made through the product replaces the challenge's stamp. One made behind its back does not."""
    check = Check("Results in the database, against what was published")
    query = select(PublishedChallenge, Challenge).join(Challenge).order_by(Challenge.id)
    for published, challenge in session.execute(query).all():
        title = f"{challenge.marker.name}, round {challenge.round.name}"
        if published.stamp != challenge.stamp:
            if publications.changed_since_published(session, challenge):
                check.notes.append(f"{title}: staff have made changes that await an amendment.")
            continue
        try:
            frozen = frozen_calls.stored(session, published.digest)
            found = changed_inputs.differences(frozen, read_calls(session, challenge))
        except frozen_calls.Damaged as error:
            check.differences.append(f"{title}: {error}")
            continue
        if found:
            check.differences.extend(f"{title}, {difference}" for difference in found)
            check.notes.append(f"{title}: the results changed, and Stainwatch did not change them.")
    return check


def _name(lab: str | None) -> str:
    return "Summary" if lab is None else lab_name(lab)
