"""Check what was published, and name every difference.

There are three checks: stored bytes against their checksums, published figures against a recomputation
from the frozen inputs, and those inputs against the database.
"""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import exists, select
from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import Session, defer, lazyload, undefer

from monitor.analysis.stored import FORMAT, MarkerAnalysis
from monitor.documents.document import Document
from monitor.jsonable import jsonable
from monitor.program.core.service import Service
from monitor.program.publishing import (
    changed_inputs,
    frozen_pictures,
    lost_rows,
    methods,
    publications,
    sent_copies,
    snapshots,
)
from monitor.program.publishing.figures import SUBJECT, FigureComparison
from monitor.program.publishing.published_reports import checksum, code_of
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.challenges import read_calls
from monitor.program.rounds.counting import current_submissions, in_order
from monitor.program.tables.panels import AgreedGrade, StoredMark
from monitor.program.tables.people import Lab
from monitor.program.tables.publications import Publication, PublishedChallenge, Report, Snapshot
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState, Slide
from monitor.reports.publication.facts import Facts
from monitor.reports.publication.findings import Findings, verdicts_of
from monitor.reports.publication.round_findings import RoundFindings
from monitor.wording import lab_name, round_title, the_round

Reports = Mapping[str | None, Findings]  # by lab code, and the round's summary under None


@dataclass(frozen=True)
class Check:
    subject: str
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth knowing, but no failure


def verify(service: Service) -> Iterator[Check]:
    """Each publication is read in a transaction of its own, so that a long run holds nothing up."""
    with service.read() as session:
        rounds = _published_rounds(session)
        subjects = {}
        for round_ in rounds:
            issued = select(Publication).options(lazyload(Publication.round)).filter_by(round_id=round_.id)
            issued = issued.where(Publication.published_at.is_not(None)).order_by(Publication.number)
            for publication in session.scalars(issued):
                subjects[publication.id] = f"{round_title(round_.name)}, {publication.code}"
    for publication_id, subject in subjects.items():
        check = Check(subject)
        with _reporting_damage(check), service.read() as session:
            _check_publication(session, check, session.get_one(Publication, publication_id))
        yield check
    with service.read() as session:
        yield from _check_imports(session)
        if rounds:
            yield _check_database(session)


@contextmanager
def _reporting_damage(check: Check, where: str = "") -> Iterator[None]:
    """Rows that cannot even be read are a finding, and must not stop the checks that follow."""
    try:
        yield
    except frozen_calls.Damaged as error:
        check.differences.append(f"{where}{error}")
    except (AttributeError, LookupError, NoResultFound, TypeError, ValueError) as error:
        detail = " ".join(str(error).splitlines()[:3])
        check.differences.append(f"{where}What is stored cannot be read ({type(error).__name__}: {detail}).")


def _published_rounds(session: Session) -> list[Round]:
    """Also those that only their reports show to be published. Damaged thresholds are left unread."""
    has_reports = exists().where(Publication.round_id == Round.id, Publication.published_at.is_not(None))
    query = select(Round).where((Round.state == RoundState.PUBLISHED) | has_reports)
    return in_order(session.scalars(query.options(defer(Round.thresholds))))


def _check_publication(session: Session, check: Check, publication: Publication) -> None:
    facts = Facts.model_validate(publication.facts)
    reports = {}
    pictures: set[str] = set()
    query = select(Report).filter_by(publication_id=publication.id).options(undefer("*"))
    for report in session.scalars(query.order_by(Report.id).execution_options(yield_per=20)):
        lab = report.lab.code if report.lab else None
        if not _is_as_issued(report):
            check.differences.append(f"{_name(lab)}: the stored report is not the one that was issued.")
        reports[lab] = _with_listed_verdicts(report.findings, report.verdicts)
        pictures |= {picture.name for picture in Document.thaw(report.page).pictures}
    check.differences.extend(frozen_pictures.damage(session, publication.round_id, facts, pictures))
    for lab in (None, *facts.labs):
        if lab not in reports:
            check.differences.append(f"{_name(lab)}: the report is missing.")
    stored = [one for one in snapshots.of_publication(session, publication.id) if one.inputs["own"]]
    _recompute(session, check, stored, facts, reports)


def _is_as_issued(report: Report) -> bool:
    """The checksum does not say whose report it is, but it covers the footer, which starts with its id."""
    return (
        checksum(report) == report.checksum
        and report.page["footer"].startswith(f"{code_of(report)} ")
        and report.certified == (report.certificate is not None)
    )


def _check_imports(session: Session) -> Iterator[Check]:
    markers = select(ProgramMarker.id, ProgramMarker.name).order_by(ProgramMarker.id)
    for marker_id, name in session.execute(markers).all():
        check = Check(f"{name} history since the last import or upgrade")
        with _reporting_damage(check):
            snapshot = snapshots.newest_of(session, marker_id)
            if snapshot is None or snapshot.publication_id is not None or not snapshot.inputs["own"]:
                continue
            _recompute(session, check, [snapshot])
        yield check


def _recompute(
    session: Session,
    check: Check,
    stored: Sequence[Snapshot],
    facts: Facts | None = None,
    reports: Reports | None = None,
) -> None:
    """Refit the snapshots, and compare their tables and any reports that were cut from them."""
    challenge_calls = frozen_calls.load(session, snapshots.cited([one.inputs for one in stored]))
    fitted = [analysis for one in stored if (analysis := snapshots.fit(one.inputs, challenge_calls))]
    comparison = FigureComparison({name for one in stored for name in methods.changed_since(one.inputs)})
    if facts and reports:
        if lost := facts.markers.keys() - {analysis.marker for analysis in fitted}:
            check.differences.append(f"The snapshot of {', '.join(sorted(lost))} is missing.")
        else:
            _compare_reports(comparison, reports, RoundFindings(facts, challenge_calls.values(), fitted))
    for snapshot, analysis in zip(stored, fitted, strict=True):
        _compare_history(comparison, check, snapshot, analysis)
    check.differences.extend(comparison.differences)
    check.notes.extend(comparison.notes)


def _compare_reports(comparison: FigureComparison, reports: Reports, findings: RoundFindings) -> None:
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


def _compare_history(
    comparison: FigureComparison, check: Check, snapshot: Snapshot, again: MarkerAnalysis
) -> None:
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
    check = Check("Results in the database, against what was published")
    query = select(Challenge.id, ProgramMarker.name, Round.name).join_from(Challenge, Round)
    query = query.join(ProgramMarker).where(Round.state == RoundState.PUBLISHED).order_by(Challenge.id)
    for challenge_id, marker, round_name in session.execute(query).all():
        title = f"{marker}, {the_round(round_name)}"
        with _reporting_damage(check, f"{title}: "):
            _check_challenge(session, check, session.get_one(Challenge, challenge_id), title)
    with _reporting_damage(check):
        for round_ in _published_rounds(session):
            check.differences.extend(lost_rows.of_round(session, round_))
        check.differences.extend(lost_rows.of_histories(session))
    return check


def _check_challenge(session: Session, check: Check, challenge: Challenge, title: str) -> None:
    """A change made through the product replaces the challenge's stamp. One made behind its back does not."""
    published = session.get(PublishedChallenge, challenge.id)
    if published is None:
        if challenge.round.imported:
            check.notes.append(f"{title}: not checked, because its import has not been frozen yet.")
        return
    frozen = frozen_calls.stored(session, published.digest)
    calls = read_calls(session, challenge)
    if published.stamp == challenge.stamp:
        found = changed_inputs.differences(frozen, calls)
    else:
        found = changed_inputs.rewritten_calls(frozen, calls, _sent_nothing_since(session, challenge))
        found += changed_inputs.rewritten_grades(frozen, calls, _graded_since(session, challenge))
        if not found and publications.changed_since_published(session, challenge):
            check.notes.append(f"{title}: staff have made changes that await an amendment.")
    if published.sent is not None:
        found += sent_copies.differences(session, challenge, published.sent)
    if found:
        check.differences.extend(f"{title}, {difference}" for difference in found)
        check.notes.append(f"{title}: the results changed, and Stainwatch did not change them.")


def _sent_nothing_since(session: Session, challenge: Challenge) -> list[str]:
    """The labs whose counting submission is the one that was published."""
    issued = publications.issued(session, challenge.round_id)
    labs = []
    for submission in current_submissions(session, Slide.challenge_id == challenge.id).values():
        # An imported round has no publication, and holds each lab's first version.
        if submission.version == 1 or (issued and submission.received_at < issued[0].authorised_at):
            labs.append(submission.slide.lab.code)
    return labs


def _graded_since(session: Session, challenge: Challenge) -> set[str]:
    """The labs with a mark or an agreed grade that was given after the reports in force were authorised."""
    issued = publications.issued(session, challenge.round_id)
    labs = select(Lab.code).join_from(Slide, Lab).where(Slide.challenge_id == challenge.id)
    marked = labs.join(StoredMark, StoredMark.slide_id == Slide.id)
    agreed = labs.join(AgreedGrade, AgreedGrade.slide_id == Slide.id)
    if issued:
        marked = marked.where(StoredMark.at >= issued[0].authorised_at)
        agreed = agreed.where(AgreedGrade.at >= issued[0].authorised_at)
    else:  # an import's own grades have no author
        agreed = agreed.where(AgreedGrade.author_id.is_not(None))
    return {*session.scalars(marked), *session.scalars(agreed)}


def _name(lab: str | None) -> str:
    return "Summary" if lab is None else lab_name(lab)
