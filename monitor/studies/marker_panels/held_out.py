"""The one test of a finished panel on patients who were set aside."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sheets.sheet import listed
from monitor.stats.marker_panels.lookalikes import lookalikes
from monitor.stats.marker_panels.model import PanelModel
from monitor.stats.marker_panels.performance import Performance, performance
from monitor.studies.independence import Independence, ModelUse, judge
from monitor.studies.marker_panels.patients import merge_by_id, merge_lookalikes
from monitor.studies.marker_panels.samples import Samples, casefolded

MODEL = "The panel on the held-out set"


@dataclass(frozen=True)
class HeldOut:
    performance: Performance  # without the patients in `reused`
    reused: tuple[str, ...]  # held-out ids of patients who also helped to make the panel
    use: ModelUse
    identified: bool  # both sets carry patient ids
    scores: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def verdict(self) -> Independence:
        found = judge(self.use)
        if self.identified or found.label != "independent":
            return found
        reason = (
            "Without patient ids in both sets, nothing shows that the held-out patients are other people."
        )
        return Independence(MODEL, "unverified", reason)


def evaluate_held_out(
    panel_model: PanelModel, panel: np.ndarray, training: Samples, samples: Samples
) -> HeldOut:
    """`panel_model` reads the markers of `panel` in order. `training` has every sample used to make it."""
    if not len(samples.ids):
        raise InputError("No held-out sample has both an outcome and marker values.")
    columns = _marker_columns(samples, panel)
    if (absent := columns < 0).any():
        raise InputError(
            f"The held-out set has no values for the panel's markers {listed(list(panel[absent]))}."
        )
    reused = _reused(training, samples)
    if reused.all():
        raise InputError(
            "Every held-out patient was also used to build the panel, going by ids and profiles, so none "
            "can test it. If they are other people, give them ids of their own."
        )
    patients = merge_lookalikes(merge_by_id(samples.rows(~reused)))
    score = panel_model.score(patients.values[:, columns])
    names = tuple(pd.unique(samples.ids[reused]))
    use = ModelUse(MODEL, evaluated_on=(*samples.ids[~reused], *names), fitted_on=(*training.ids, *names))
    return HeldOut(
        performance(score, patients.outcome),
        names,
        use,
        training.identified and samples.identified,
        pd.DataFrame({"patient": patients.ids, "outcome": patients.outcome, "score": score}),
        tuple(note for note in patients.notes if note not in training.notes),
    )


def _marker_columns(samples: Samples, markers: np.ndarray) -> np.ndarray:
    """Where each marker is among the samples' columns, or -1."""
    measured = np.flatnonzero(~np.isnan(samples.values).all(axis=0))
    column = dict(zip(casefolded(samples.markers[measured]), measured, strict=True))
    return np.array([column.get(key, -1) for key in casefolded(markers)])


def _reused(training: Samples, samples: Samples) -> np.ndarray:
    """The held-out rows of any patient whose id or profile is among the training samples."""
    count = len(training.ids)
    columns = _marker_columns(samples, training.markers)
    pairs = lookalikes(
        np.vstack([training.values[:, columns >= 0], samples.values[:, columns[columns >= 0]]])
    )
    across = pairs[(pairs < count).sum(axis=1) == 1].max(axis=1, initial=0) - count
    known = {*samples.ids[across], *training.ids}
    return pd.Index(samples.ids).isin(known)
