"""Keep each lab's patient impact in step with the refits. It is background work, so no alert waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import Select, delete, insert, select
from sqlalchemy.orm import Session, joinedload

from monitor.documents.document import Document
from monitor.errors import InputError
from monitor.jsonable import jsonable
from monitor.program.core import analyses, work
from monitor.program.core.access import Actor, require_impartial
from monitor.program.core.service import Service
from monitor.program.tables.analyses import Scope
from monitor.program.tables.cohorts import CohortReport, CohortVersion
from monitor.program.tables.impact import Impact, MarkerLink
from monitor.program.tables.people import Lab
from monitor.studies.prognosis.impact import ACCURACY, ImpactBasis, lab_impact
from monitor.studies.prognosis.report.impact import impact_blocks, summary_cells

WORK = "impact"


@dataclass(frozen=True)
class LabImpact:
    link: MarkerLink
    lab: Lab
    figures: dict[str, Any]  # its accuracy, its caseload and its row of `lab_impact`

    @property
    def summary(self) -> list[str]:
        return summary_cells(self.figures)

    @property
    def blocks(self) -> list[dict[str, Any]]:
        """As the `blocks` macro takes them."""
        basis = ImpactBasis.model_validate(self.link.basis)
        cohort = self.link.report.version.cohort.name
        parts = impact_blocks(basis, self.figures, self.link.subject, cohort)
        frozen: list[dict[str, Any]] = Document("", "", parts).freeze()["blocks"]
        return frozen


def after_refit(tx: Session, marker_id: int) -> None:
    if tx.scalar(select(MarkerLink.marker_id).filter_by(marker_id=marker_id)):
        work.request(tx, WORK, marker_id)


def update(service: Service, lease: work.Lease) -> None:
    with service.read() as session:
        link = session.get(MarkerLink, lease.subject_id)
        if link is None or link.problems:
            return
        revision, labs = _accuracy(session, link)
    try:
        basis = ImpactBasis.model_validate(link.basis) if link.basis else _fit_basis(service, link)
        problems = []
    except InputError as error:
        basis = None
        problems = str(error).splitlines()
    rows = _rows(link.marker_id, basis, labs) if basis else []
    with service.write() as tx:
        current = tx.get(MarkerLink, link.marker_id, with_for_update={"of": MarkerLink})
        # Staff may have changed the link meanwhile, or another run stored a later analysis.
        if current and current.stamp == link.stamp and current.revision < revision:
            current.basis = basis.model_dump(mode="json") if basis else None
            current.problems = problems
            current.revision = revision
            tx.execute(delete(Impact).filter_by(marker_id=link.marker_id))
            if rows:
                tx.execute(insert(Impact).execution_options(render_nulls=True), rows)


def of_lab(session: Session, actor: Actor, lab_id: int, marker_id: int | None = None) -> list[LabImpact]:
    """One for each linked marker. Empty for anyone who may not see unpublished rounds."""
    if not actor.sees_unpublished:
        return []
    cohort = joinedload(Impact.link).joinedload(MarkerLink.report).joinedload(CohortReport.version)
    own = select(Impact).filter_by(lab_id=lab_id, **({"marker_id": marker_id} if marker_id else {}))
    own = own.options(cohort.joinedload(CohortVersion.cohort), joinedload(Impact.lab)).order_by(
        Impact.marker_id
    )
    return [one for row in session.scalars(own).all() for one in worked_out([row])]


def worst_first(actor: Actor, marker_id: int) -> Select[Impact]:
    require_impartial(actor)
    own = select(Impact).filter_by(marker_id=marker_id).options(joinedload(Impact.lab))
    return own.order_by(Impact.wrong_per_1000.desc(), Impact.lab_id)


def worked_out(rows: Sequence[Impact]) -> list[LabImpact]:
    """All the figures for rows of one marker, with each lab's caseload as it is now."""
    if not rows:
        return []
    link = rows[0].link
    labs = pd.DataFrame(
        [row.accuracy | {"caseload": row.lab.caseload.get(link.marker.name)} for row in rows], dtype=float
    )
    figures = labs.join(lab_impact(ImpactBasis.model_validate(link.basis), labs))
    names = list(figures)
    return [
        LabImpact(link, row.lab, dict(zip(names, values, strict=True)))
        for row, values in zip(rows, figures.to_numpy().tolist(), strict=True)
    ]


def _accuracy(session: Session, link: MarkerLink) -> tuple[int, pd.DataFrame]:
    """The revision of the latest analysis, and its pooled accuracies by lab id."""
    stored = analyses.newest(session, link.marker_id, Scope.PROVISIONAL)
    analysis = stored and analyses.load(stored)
    labs = analysis.labs if analysis else pd.DataFrame(columns=["cutoff", "lab", *ACCURACY])
    ids = dict(session.execute(select(Lab.code, Lab.id)).all())
    labs = labs[(labs["cutoff"] == link.cutoff) & labs["lab"].isin(ids)]
    return stored.revision if stored else 0, labs[ACCURACY].set_axis([ids[code] for code in labs["lab"]])


def _fit_basis(service: Service, link: MarkerLink) -> ImpactBasis:
    # Loaded here because the refit worker imports this module, and fits no prognosis.
    from monitor.program.cohorts import cohort_files
    from monitor.studies.prognosis.marker_effect import impact_basis
    from monitor.studies.prognosis.options import MarkerStatusOptions, PrognosisOptions

    with service.read() as session:
        cohort = cohort_files.load(session, link.report.version_id)
    options = PrognosisOptions.parse(**link.report.options), MarkerStatusOptions.parse(**link.options)
    return impact_basis(cohort.table, *options, cohort.id_column)


def _rows(marker_id: int, basis: ImpactBasis, labs: pd.DataFrame) -> list[dict[str, Any]]:
    figures = lab_impact(basis, labs)
    missed = figures["wrongly_negative"]
    wrong = figures[["wrongly_negative", "wrongly_positive"]].sum(axis=1)
    return [
        {
            "marker_id": marker_id,
            "lab_id": lab_id,
            "missed_per_1000": some,
            "wrong_per_1000": both,
            "accuracy": accuracy,
        }
        for lab_id, some, both, accuracy in zip(
            labs.index.tolist(), jsonable(missed), wrong, jsonable(labs), strict=True
        )
    ]
