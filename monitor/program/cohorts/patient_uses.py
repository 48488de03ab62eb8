"""Work out from the stored reports whose outcomes had been seen before a model was scored."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.program.cohorts import cohort_files
from monitor.program.cohorts.stored_options import recipe_of
from monitor.program.tables.cohorts import CohortReport, CohortVersion, ReportState
from monitor.studies.cohort.fingerprint import recognises
from monitor.studies.cohort.ids import same_patients
from monitor.studies.independence import EarlierUse, Independence, ModelUse, judge


def judge_models(session: Session, report: CohortReport, models: Sequence[ModelUse]) -> list[Independence]:
    scored = set().union(*(model.evaluated_on for model in models))
    earlier = list(_overlapping(session, report, scored))
    return [judge(model, _steering(model, report, earlier)) for model in models]


def _steering(
    model: ModelUse, report: CohortReport, earlier: Sequence[tuple[CohortReport, EarlierUse]]
) -> list[EarlierUse]:
    """The uses that may have steered the choice of this model. `earlier` is oldest first."""
    uses = []
    for other, use in earlier:
        if not _repeats(model, report, other):
            uses.append(use)
        elif model.cross_validated and other.version.cohort_id == report.version.cohort_id:
            break  # it is a rebuild of a model chosen then, which nothing since can have steered
    return uses


def _overlapping(
    session: Session, report: CohortReport, scored: set[str]
) -> Iterator[tuple[CohortReport, EarlierUse]]:
    """Finished reports, of any version or cohort, that used some of these patients."""
    files = _Files(report.version)
    done = select(CohortReport).filter_by(state=ReportState.DONE).order_by(CohortReport.id)
    for other in session.scalars(done).all() if scored else ():
        used = other.patients
        session.expire(other, ["patients"])  # or every report's list would stay in memory
        both = scored.intersection(used)
        source = f"report {other.id}"
        if other.version.cohort_id != report.version.cohort_id:
            same = files.shares_patients(other, used) if both else False
            if same is not False:
                yield (
                    other,
                    EarlierUse(f"{source} (on {other.version.cohort.name})", both, certain=bool(same)),
                )
        elif both:
            yield other, EarlierUse(source, both)
        elif other.version_id != report.version_id and files.lacks_all(used):
            yield other, EarlierUse(f"{source} (presumably, since the cohort's ids have all changed)", scored)


class _Files:
    """Compares a version's file with others."""

    def __init__(self, own: CohortVersion) -> None:
        self.own = own
        self._shared: dict[int, bool] = {}

    @cached_property
    def _file(self) -> cohort_files.CohortFile:
        return cohort_files.whole(self.own)

    def lacks_all(self, patients: list[str]) -> bool:
        return bool(self.own.erased_at) or set(patients).isdisjoint(self._file.ids)

    def shares_patients(self, report: CohortReport, patients: list[str]) -> bool | None:
        """Unrelated cohorts often share ids such as 1, 2, 3, so the data must agree as well.

        None if a file was erased, and what is left does not tell.
        """
        other = report.version
        if other.sha256 == self.own.sha256:
            return True
        if self.own.erased_at:
            return None
        if not other.erased_at and self._agrees_with(other):
            return True
        # A fingerprint needs neither the other file nor its headers.
        recognised = recognises(report.fingerprint or [], patients, self._file.table, self._file.id_column)
        return recognised if other.erased_at else bool(recognised)

    def _agrees_with(self, other: CohortVersion) -> bool:
        if other.id not in self._shared:
            ours = self._file
            theirs = cohort_files.whole(other)
            self._shared[other.id] = same_patients(ours.table, ours.id_column, theirs.table, theirs.id_column)
        return self._shared[other.id]


def _repeats(model: ModelUse, report: CohortReport, other: CohortReport) -> bool:
    """Whether the other report tried this very model, and so offered nothing to choose from."""
    if model.identity in other.identities:
        return True
    if not model.cross_validated or other.kind != report.kind:
        return False
    recipe = recipe_of(other)
    if model.identity:  # a recipe itself, but the stored one was spelt by the release that ran it
        return model.identity == recipe
    return recipe == recipe_of(report)
