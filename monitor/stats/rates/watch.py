"""One pass over the months. Each learns from its reports and then judges them, and none is revisited."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from monitor.stats.arrays import Floats, Mask
from monitor.stats.rates import filter, prevalence, spread, states, tilt, wobble
from monitor.stats.rates.band import band
from monitor.stats.rates.baseline import distance, fit_baseline, overall_rate
from monitor.stats.rates.founding import Founding
from monitor.stats.rates.hidden_mix import HiddenMix, hidden_mix
from monitor.stats.rates.memory import Memory
from monitor.stats.rates.readings import Readings
from monitor.stats.rates.reports import Reports
from monitor.stats.rates.spread import Population
from monitor.stats.rates.states import SOUND, STEP
from monitor.stats.rates.threshold import flag_line

HEAVIEST_LAB = 3.0  # times the median lab's weight in the baseline
TYPICAL = np.array([1, 0.1, 0.1])  # a tilted lab counts for little, so the baseline follows the larger camp
LEAST_WEIGHT = 0.05
SURELY_AT_FAULT = 0.02  # the chance of being sound below which a lab's lean says nothing of the spread
MOST_INFORMATION = 100.0  # of one report about its lean: the grid of leans cannot resolve more
SHARP_FROM = 25.0  # the information above which it matters where a lean lies between two of the grid
MOST_PATIENTS = 3000.0  # that one report counts as, since no lab's strata follow the model more closely
FAR_OUT, FAR_OUT_SDS = 1.0, 6.0  # in log odds, and in SDs of chance
MOSTLY_NEW = 0.6  # a month's share of all patients, above which it is fitted and judged in several rounds
SETTLING_ROUNDS = 4
FURTHEST_CENTRE = 0.3  # from the middle of the grid, which the first labs set


def watch(reports: Reports, founding: Founding | None, *, published: bool) -> Readings:
    """`published` says that the strata's starting rates are known. A single lab has no `founding`.

    The readings of months before the founding rest on it, so they are hindsight.
    """
    watcher = _Watcher(founding, published)
    return Readings.joined([watcher.read(month) for month in reports.by_month()])


@dataclass(frozen=True, eq=False)
class _Judgement:
    """Of one month's reports, under one baseline."""

    baseline: Floats
    mix: HiddenMix
    movement: wobble.Movement
    tilts: Floats
    predicted: Floats
    evidence: Floats
    by_lean: Floats  # of all labs
    population: Population
    lean_prior: Floats
    chances: Floats
    leans: Floats  # if the lab is in each state


class _Watcher:
    def __init__(self, founding: Founding | None, published: bool) -> None:
        self.founding = founding
        self.published = published
        self.alone = founding is None
        at_fault = states.AT_FAULT_AT_FIRST_ALONE if self.alone and published else states.AT_FAULT_AT_FIRST
        self.starting = states.starting(at_fault)
        self.labs = Memory()
        self.movement = wobble.Movement()
        self.spread = spread.USUAL_SPREAD
        self.prevalence = prevalence.USUAL
        self.fitted = np.zeros(0)
        self.baseline = np.zeros(0)  # the fit's pattern, at the level from which leans are measured
        self.recentred = 0.0  # how far that level has been moved to keep the leans on their grid

    def read(self, month: Reports) -> Readings:
        self.labs.advance(month)
        self.fitted = np.r_[self.fitted, month.strata.starting[len(self.fitted) :]]
        program = self.labs.patients.sum(axis=0)
        for _ in range(SETTLING_ROUNDS if month.tested.sum() > MOSTLY_NEW * program.sum() else 1):
            self._refit(month)
            judged = self._judge(month, self._levelled(month, program), program)
            self._learn(month, judged)
        readings = self._readings(month, judged, program)
        self._keep(month, judged)
        return readings

    def _refit(self, month: Reports) -> None:
        """From labs as far as they seem sound. One that is at fault now may have been so for a while."""
        labs = self.labs
        past = np.ones(1) if self.alone else labs.typical[:, None]
        tested, positive = past * labs.sound_tested, past * labs.sound_positive
        tested[month.lab] += labs.typical[month.lab, None] * month.tested
        positive[month.lab] += labs.typical[month.lab, None] * month.positive
        sizes = np.maximum(labs.patients.sum(axis=1), 1)
        weight = np.minimum(1, HEAVIEST_LAB * np.median(sizes) / sizes)[:, None]
        self.fitted, labs.intercepts = fit_baseline(
            weight * tested, weight * positive, month.strata, self.spread, self.fitted, labs.intercepts
        )

    def _levelled(self, month: Reports, program: Floats) -> Floats:
        """A new fit must not move the level, or every lab's lean would seem to change. Only a trend does."""
        if self.alone and self.published:
            return self.fitted - distance(self.fitted, month.strata.starting, program)
        if self.founding and self.labs.month < self.founding.month:
            return self.fitted - distance(self.fitted, self.founding.baseline[: len(self.fitted)], program)
        known = len(self.baseline)
        earlier = self.labs.sound_tested.sum(axis=0)[:known]
        if not earlier.any():
            return self.fitted
        return self.fitted - distance(self.fitted[:known], self.baseline, earlier)

    def _judge(self, month: Reports, baseline: Floats, program: Floats) -> _Judgement:
        labs, rows = self.labs, month.lab
        has_patients = month.tested.any(axis=1)
        overall = overall_rate(baseline, program)
        mix = hidden_mix(month.tested, labs.patients[rows], program, baseline, month.strata.parts)
        mix = replace(mix, allowance=np.where(has_patients, mix.allowance, labs.allowance[rows]))

        is_returning = labs.last_month[rows] > 0
        gaps = np.where(is_returning, labs.month - labs.last_month[rows], 0).astype(np.intp)
        tilts = self.prevalence.tilts
        predicted = filter.predict(labs.evidence[rows], gaps, self.starting, tilts)
        # A lean learned from totals holds the lab's mix too, so it loosens when the detail changes.
        predicted = filter.blurred(predicted, abs(mix.allowance - labs.allowance[rows]))
        at_fault = (labs.sound[rows] < 0.5) | _is_far_out(month, baseline, labs.lean[rows] + mix.offset)
        likelihood = _likelihood(month, baseline, program, mix, at_fault)

        surprise = wobble.surprise(predicted, labs.lean_prior[rows], likelihood)
        teaching = is_returning & has_patients
        movement = self.movement.after(labs.month, surprise, month.months, teaching, labs.awaited())
        steadiness = filter.steadiness(baseline, program, overall)
        likelihood = movement.wobbled(likelihood, month.months, steadiness)
        evidence = filter.update(predicted, likelihood)

        baseline = baseline + movement.shift
        by_lean = labs.by_lean.copy()
        weights = self.prevalence.weights(labs.all_months[rows])
        by_lean[rows] = filter.blurred((weights[:, None] @ evidence)[:, 0], mix.allowance)
        population = self._population(month, baseline, program, by_lean)
        lean_prior = filter.blurred(population.priors[rows], mix.allowance)
        return _Judgement(
            baseline=baseline,
            mix=mix,
            movement=movement,
            tilts=tilts,
            predicted=predicted,
            evidence=evidence,
            by_lean=by_lean,
            population=population,
            lean_prior=lean_prior,
            chances=filter.chances(evidence, lean_prior),
            leans=filter.mean_leans(evidence, lean_prior),
        )

    def _population(self, month: Reports, baseline: Floats, program: Floats, by_lean: Floats) -> Population:
        if self.founding and self.labs.month < self.founding.month:
            return spread.founding_population(len(by_lean))
        if not self.alone:
            centre = distance(month.strata.starting, baseline, program) if self.published else None
            return spread.learn_population(by_lean, self.labs.sound > SURELY_AT_FAULT, centre)
        if self.published:
            return spread.published_population()
        return spread.lone_population(distance(self.fitted, baseline, program), spread.USUAL_SPREAD)

    def _learn(self, month: Reports, judged: _Judgement) -> None:
        labs, rows = self.labs, month.lab
        self.spread = judged.population.spread
        labs.by_state[rows] = judged.chances / judged.tilts.T
        if not self.alone:
            self.prevalence = prevalence.learn_prevalence(labs.by_state, labs.all_months)
        chances = judged.chances * self.prevalence.weights(labs.all_months[rows])
        labs.sound[rows] = chances[:, SOUND].sum(axis=1) / chances.sum(axis=1)
        labs.typical[rows] = chances[:, SOUND] @ TYPICAL / chances.sum(axis=1)
        if not self.alone:
            # Low labs may share a fault that has not shown yet. If not, the rest have their pattern.
            height = (judged.leans[:, 0] - judged.population.centre) / judged.population.spread
            labs.typical[rows] *= np.clip(1 + height, LEAST_WEIGHT, 1)

    def _readings(self, month: Reports, judged: _Judgement, program: Floats) -> Readings:
        population, mix = judged.population, judged.mix
        is_published = self.alone and self.published
        centre = month.strata.starting if is_published else judged.baseline + population.centre
        patients = month.tested.sum(axis=1)
        shares = np.where(patients[:, None] > 0, month.tested, program + 1e-9)
        shares /= shares.sum(axis=1, keepdims=True)
        wobbles = judged.movement.wobbles(month.months)
        sd = np.sqrt(population.spread**2 + population.centre_sd**2 + wobbles**2 + mix.allowance**2)
        expected, low, high = band(shares, patients, centre + mix.offset[:, None], sd)

        monthly_patients = (self.labs.all_patients / self.labs.all_months)[month.lab]
        rates = expit(centre + mix.offset[:, None])
        lean, lean_sd = filter.sound_lean(judged.predicted, judged.lean_prior)
        return Readings(
            expected=expected,
            low=low,
            high=high,
            before=filter.chances(judged.predicted, judged.lean_prior),
            chances=judged.chances,
            flag_line=flag_line(month.months * monthly_patients, expected),
            information=(shares * rates * (1 - rates)).sum(axis=1),
            wobble=wobbles,
            centre=np.full(len(sd), self.recentred + population.centre),
            lean=self.recentred + lean,
            lean_sd=lean_sd,
            spread=np.full(len(sd), population.spread),
            centre_sd=np.full(len(sd), population.centre_sd),
            rate=np.full(len(sd), np.average(expit(centre), weights=program + 1e-9)),
        )

    def _keep(self, month: Reports, judged: _Judgement) -> None:
        labs, rows = self.labs, month.lab
        self.baseline, self.movement = judged.baseline, judged.movement
        labs.evidence[rows] = judged.evidence / judged.tilts
        labs.by_lean = judged.by_lean
        labs.lean_prior[rows] = judged.lean_prior
        labs.lean[rows] = judged.leans[:, 0]
        labs.allowance[rows] = judged.mix.allowance
        labs.last_month[rows] = labs.month
        labs.sound_tested[rows] += labs.sound[rows, None] * month.tested
        labs.sound_positive[rows] += labs.sound[rows, None] * month.positive
        if abs(judged.population.centre) > FURTHEST_CENTRE:
            steps = round(judged.population.centre / STEP)
            self.baseline = self.baseline + steps * STEP
            self.recentred += steps * STEP
            labs.recentre(steps)


def _is_far_out(month: Reports, baseline: Floats, leans: Floats) -> Mask:
    """Whether a report alone leaves no doubt of a fault."""
    rates = expit(baseline + leans[:, None])
    information = (month.tested * rates * (1 - rates)).sum(axis=1)
    excess = (month.positive - month.tested * rates).sum(axis=1)
    return np.abs(excess) > np.maximum(FAR_OUT * information, FAR_OUT_SDS * np.sqrt(information))


def _likelihood(month: Reports, baseline: Floats, program: Floats, mix: HiddenMix, at_fault: Mask) -> Floats:
    information = month.tested @ (expit(baseline) * expit(-baseline))
    excess = np.maximum(information / MOST_INFORMATION, month.tested.sum(axis=1) / MOST_PATIENTS)
    weight = 1 / np.maximum(excess, 1)[:, None]
    tested, positive = weight * month.tested, weight * month.positive
    contrast = tilt.contrasts(baseline, program)
    rates = tilt.tilted(baseline, contrast), overall_rate(baseline, program)
    logs = filter.log_likelihood(tested, positive, *rates)
    if at_fault.any():
        logs[at_fault] = filter.log_likelihood_between_rungs(
            tested[at_fault], positive[at_fault], *rates, contrast
        )
    is_sharp = information > SHARP_FROM
    if is_sharp.any():
        logs[is_sharp] = filter.best_within_step(logs[is_sharp])
    steps = np.round(mix.offset / STEP).astype(np.intp)
    if steps.any():
        logs[steps != 0] = states.shifted(logs[steps != 0], steps[steps != 0])
    return filter.scaled(logs)
