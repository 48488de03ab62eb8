"""The covariates' log hazard ratios as they may be reported: none rests on a handful of patients."""

from functools import partial

from monitor.errors import InputError
from monitor.stats.cox import fit_cox, reportable_terms
from monitor.stats.estimate import Estimate
from monitor.stats.frailty.fit import JointFit
from monitor.stats.frailty.model import Event
from monitor.studies.prognosis.fitting import PreparedCohort


def joint_ratios(cohort: PreparedCohort, fit: JointFit, event: Event) -> dict[str, Estimate]:
    rows = cohort.intervals
    if event == "recurrence":
        support = cohort.design.support(cohort.covariates, rows.patient)
        event_share = float((rows.count(rows.recurred) > 0).mean())
    else:
        support = cohort.design.support(cohort.covariates.iloc[rows.last])
        event_share = float(rows.died.mean())
    return {
        term: support[term].judge(fit.model.wald(index), event_share, partial(fit.likelihood_ratio, index))
        for term, index in zip(support, fit.model.coefficient_indices(event), strict=True)
    }


def cox_ratios(cohort: PreparedCohort) -> dict[str, Estimate]:
    """For death, from a model without frailty."""
    rows = cohort.intervals
    support = cohort.design.support(cohort.covariates.iloc[rows.last])
    if not support:
        return {}
    x = rows.x[rows.last]
    try:
        fit = fit_cox(x, rows.follow_up, rows.died, list(support))
    except InputError as error:
        return dict.fromkeys(support, Estimate(note=str(error)))
    return reportable_terms(fit, x, rows.follow_up, rows.died, support)
