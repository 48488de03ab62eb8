"""Set some of a cohort's patients aside, out of every report's reach until staff spend a use of them."""

import random
from dataclasses import dataclass

import pandas as pd

from monitor.errors import Conflict, InputError
from monitor.program.cohorts import cohort_files
from monitor.program.cohorts.cohort_files import CohortFile
from monitor.program.core import audit_trail
from monitor.program.core.access import Actor, require_manager
from monitor.program.core.database import fetch
from monitor.program.core.service import Service
from monitor.program.tables.cohorts import Cohort, CohortVersion, Seal
from monitor.sheets.sheet import listed, quote
from monitor.studies.cohort.columns import require_column


@dataclass(frozen=True)
class SealRule:
    """A random share of the patients, or those with a value in a column."""

    share: float | None = None
    column: str | None = None
    value: str | None = None


def size_of(actor: Actor, version: CohortVersion, rule: SealRule) -> int:
    """How many patients the rule would seal. Nothing is kept, so a random draw cannot be tried out."""
    require_manager(actor)
    return len(_choose(cohort_files.whole(version), rule))


def seal(service: Service, actor: Actor, cohort_id: int, rule: SealRule) -> Seal:
    require_manager(actor)
    with service.read() as session:  # reading a large file must not hold up writers
        version = fetch(session, Cohort, cohort_id).latest
        file = cohort_files.whole(version)
    patients = _choose(file, rule)
    with service.write() as tx:
        cohort = fetch(tx, Cohort, cohort_id, lock=True)
        if cohort.seal:
            raise Conflict("This cohort already has a held-out set. A seal cannot be changed or lifted.")
        if cohort.latest.id != version.id:
            raise Conflict("A new version was uploaded meanwhile. Please try again.")
        cohort.seal = Seal(
            by_column=rule.column,
            by_value=rule.value,
            size=len(patients),
            patients=patients,
            sealed_by=actor.name,
        )
        audit_trail.record(
            tx, actor, "sealed held-out set", cohort.name, after={"patients": len(patients), **vars(rule)}
        )
        return cohort.seal


def carry_over(seal: Seal, file: CohortFile) -> None:
    """Keep a seal good in a new version: its patients must be found, and its rule takes in newcomers."""
    sealed = set(seal.patients)
    found = len(sealed.intersection(file.ids))
    if 2 * found < len(sealed):
        raise InputError(
            f"The column '{file.id_column}' has only {found:,} of the {len(sealed):,} held-out patients. "
            "Keep the same ids in every version: under new ids, held-out patients would be used for "
            "fitting."
        )
    if seal.by_column and seal.by_value and seal.by_column in file.table:
        sealed |= _matching(file, seal.by_column, seal.by_value)
    if sealed.issuperset(file.ids):
        raise InputError("Every patient in this file is held out, which leaves none to work with.")
    seal.patients = sorted(sealed)
    seal.size = len(sealed.intersection(file.ids))


def _choose(file: CohortFile, rule: SealRule) -> list[str]:
    everyone = list(set(file.ids))
    if rule.column and rule.value and rule.share is None:
        column = require_column(file.table, rule.column, (), "Column")
        chosen = _matching(file, column, rule.value)
        if not chosen:
            values = listed(sorted(set(file.table.text(column, blank_ok=True)) - {""}))
            raise InputError(f"No patient has {quote(rule.value)} in '{column}'. Its values are: {values}.")
    elif rule.share is not None and 0 < rule.share < 1 and rule.column is rule.value is None:
        # With no seed to choose, nobody can try splits until one looks good.
        chosen = set(random.SystemRandom().sample(everyone, round(rule.share * len(everyone))))
    else:
        raise InputError("Give either a share of the patients, or a column and the value that marks them.")
    if not 0 < len(chosen) < len(everyone):
        raise InputError(
            f"That would hold out {len(chosen):,} of {len(everyone):,} patients. Both sets need some."
        )
    return sorted(chosen)


def _matching(file: CohortFile, column: str, value: str) -> set[str]:
    cells = pd.Series(file.table.text(column, blank_ok=True), dtype=str)
    return set(file.ids[cells.str.casefold() == value.strip().casefold()])
