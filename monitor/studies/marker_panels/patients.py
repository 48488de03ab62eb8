"""From samples to patients, so that nobody is on both sides of a split or counts twice."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from monitor.errors import InputError
from monitor.sheets.sheet import listed
from monitor.stats.marker_panels.lookalikes import lookalikes
from monitor.studies.marker_panels.samples import Samples


def merge_by_id(samples: Samples) -> Samples:
    patient = pd.factorize(samples.ids)[0]
    if (torn := _torn(samples, patient)).any():
        raise InputError(
            f"Samples of one patient have different values of {samples.meaning.column}: "
            f"{listed(list(pd.unique(samples.ids[torn])))}. An outcome belongs to the patient. Correct it, "
            "or name the patient column if these ids are something else."
        )
    repeated = pd.unique(samples.ids[np.bincount(patient)[patient] > 1])
    return _average(samples, patient).noting("Patients whose several samples were averaged", repeated)


def merge_lookalikes(patients: Samples) -> Samples:
    """Profiles that can only be one person's become one patient, or are left out if outcomes differ."""
    pairs, count = lookalikes(patients.values), len(patients.ids)
    if not len(pairs):
        return patients
    person = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count)))[1]
    torn = _torn(patients, person)

    def groups(rows: np.ndarray) -> list[str]:
        named = pd.Series(patients.ids[rows]).groupby(person[rows])
        return [" = ".join(ids) for _, ids in named if len(ids) > 1]

    return (
        _average(patients.rows(~torn), pd.factorize(person[~torn])[0])
        .noting("Averaged as one patient, because their profiles match", groups(~torn))
        .noting("Left out as a likely mix-up, because profiles match and outcomes do not", groups(torn))
    )


def drop_constant_markers(patients: Samples) -> Samples:
    varies = np.fmax.reduce(patients.values, axis=0) > np.fmin.reduce(patients.values, axis=0)
    if not varies.any():
        raise InputError("No marker varies between the patients, so none can be chosen.", *patients.notes)
    return patients.columns(varies).noting("Left out for being constant or empty", patients.markers[~varies])


def _torn(samples: Samples, patient: np.ndarray) -> np.ndarray:
    """The rows of patients who have both outcomes."""
    return np.isin(patient, np.intersect1d(patient[samples.outcome], patient[~samples.outcome]))


def _average(samples: Samples, patient: np.ndarray) -> Samples:
    first = np.unique(patient, return_index=True)[1]
    if len(first) == len(patient):
        return samples
    return replace(
        samples.rows(first), values=pd.DataFrame(samples.values).groupby(patient).mean().to_numpy()
    )
