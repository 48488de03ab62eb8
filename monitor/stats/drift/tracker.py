"""Follow every lab of one marker and cut-off from round to round."""

import io
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, Indices, Mask
from monitor.stats.drift.beliefs import CONFIRM_WITHIN, SHIFTS, Beliefs
from monitor.stats.drift.noise import GUESS, Noise, discounted, estimate_noise
from monitor.stats.drift.scores import LEAST_INFORMATION, Scores, amount_scores_by_style, call_scores
from monitor.stats.drift.shadows import Shadows
from monitor.stats.robust import NORMAL_MAD

LEAST_LABS = 5
CLEARLY = 2.5  # standard errors
GROSS_Z = 3.5  # a lab this far out in one round is not a peer in it
DECISIVE = 1.5  # evidence that confirms a drift without a second flag
UNCONFIRMED = 0.9  # the most evidence shown in a round that does not add to it
CLEARED = 0.5  # evidence under which a flagged lab is a peer again


@dataclass(frozen=True)
class Reading:
    """One round's findings, per lab that took part."""

    evidence: Floats  # 0 is a typical healthy lab; flagged below -1 (under-staining) and above 1
    shift: Floats  # the likely size, if it has drifted that way
    onset: Indices  # likewise the likely first round, counted from 0 among those given to the tracker
    used_amounts: Mask
    erratic: Mask  # wrong both ways, so that the round says nothing about its staining


class Tracker:
    """Labs are known by numbers from 0, and may join or skip at any round.

    Those numbered from `probes_from` are judged but are nobody's peers, so a plan can try many faults.
    """

    ARRAYS = ("ages", "onsets", "suspect", "took_part", "leaned", "history", "call_variance")

    def __init__(self, probes_from: float = np.inf) -> None:
        self.probes_from = probes_from
        self.labs = Beliefs.fresh(0)
        self.shadows = Shadows.fresh()
        self.ages = np.zeros((len(SHIFTS), 0), dtype=np.float32)
        self.onsets = np.zeros((2, 0), dtype=np.intp)  # per side, of the latest flagged spell
        self.suspect = np.zeros(0, dtype=bool)
        self.took_part = np.zeros((0, 0), dtype=bool)  # rounds x labs
        self.leaned = np.zeros((2, 0, 0), dtype=bool)  # the same per side
        self.history = np.zeros((2, 2, 0, 0), dtype=np.float32)  # totals of the healthy-looking lab-rounds
        self.call_variance = 2 * GUESS

    def observe(
        self,
        labs: Indices,
        calls: Floats,
        amounts: Floats | None,
        cases: Indices,
        false_alarms: float,
        sound: Mask | None = None,
        coarse: Mask | None = None,
    ) -> Reading:
        """Take in a round of at least LEAST_LABS labs. `calls` and `amounts` are cores x labs.

        Only `sound` labs are peers, if there are enough. The amounts of `coarse` labs are ranges' midpoints.
        """
        self._make_room(labs)
        by_call, erratic = self._compare(labs, calls, cases, sound)
        by_amount = amount_scores_by_style(calls, amounts, cases, by_call.peers, coarse)
        totals = np.array([by_call.totals(), by_amount.totals()]) * ~erratic
        totals[1, 0] -= self._common_change(labs, totals[1], by_amount.peers) * totals[1, 1]
        self.history[:, :, -1, labs] = totals * by_call.peers
        noise = self._noise()
        self.call_variance = noise.lasting + noise.run
        self.shadows = self.shadows.after_round(len(self.took_part), by_call, by_amount, noise, false_alarms)

        before = Beliefs(*(part[..., labs] for part in self.labs))
        beliefs = before.after_round(totals, noise)
        self.leaned[:, -1, labs] = leans = beliefs.leans(before)
        self.ages[:, labs] = before.older(self.ages[:, labs])
        median, threshold = self._limits(before.precision(totals, noise), false_alarms)
        evidence = ((beliefs.log_odds() - median) / (threshold - median)).clip(min=0) * ~erratic

        likelier = evidence.argmax(axis=0), np.arange(len(labs))
        onset = self._note_flags(labs, beliefs, evidence, totals)[likelier]
        shift = beliefs.mean_by_side(SHIFTS[:, None])[likelier].astype(float)
        # Old evidence alone raises no flag: the lab may have put things right.
        signed = np.sign(shift) * np.where(leans, evidence, evidence.clip(max=UNCONFIRMED))[likelier]
        return Reading(signed, shift, onset, totals[1, 1] > 0, erratic)

    def _make_room(self, labs: Indices) -> None:
        more = max(int(labs.max()) + 1 - len(self.suspect), 0)
        both = zip(self.labs, Beliefs.fresh(more), strict=True)
        self.labs = Beliefs(*(np.concatenate(pair, axis=-1) for pair in both))
        self.ages = np.pad(self.ages, ((0, 0), (0, more)))
        self.onsets = np.pad(self.onsets, ((0, 0), (0, more)))
        self.suspect = np.pad(self.suspect, (0, more))
        self.history = np.pad(self.history, ((0, 0), (0, 0), (0, 1), (0, more)))
        self.took_part = np.pad(self.took_part, ((0, 1), (0, more)))
        self.took_part[-1, labs] = True
        self.leaned = np.pad(self.leaned, ((0, 0), (0, 1), (0, more)))

    def _compare(
        self, labs: Indices, calls: Floats, cases: Indices, sound: Mask | None
    ) -> tuple[Scores, Mask]:
        """Score the calls against the trusted labs, less any that this round shows to be far out."""
        real = labs < self.probes_from
        if sound is not None and (real & sound).sum() >= LEAST_LABS:
            real &= sound
        trusted = real & ~self.suspect[labs]
        # If most labs look suspect, it is the few that they were compared with that have moved.
        enough = trusted.sum() >= max(LEAST_LABS, real.sum() / 2)
        scores = call_scores(calls, cases, trusted if enough else real)
        score, information = discounted(scores.totals(), self.call_variance)
        erratic = scores.erratic()
        peers = scores.peers & ~erratic & (np.abs(score) < GROSS_Z * np.sqrt(information + LEAST_INFORMATION))
        if LEAST_LABS - 1 <= peers.sum() < scores.peers.sum():
            scores = call_scores(calls, cases, peers)
        return scores, erratic

    def _common_change(self, labs: Indices, amounts: Floats, peers: Mask) -> float:
        """How far the middle lab's amounts have moved from its own habit, if clearly at all.

        Scores are ranks, so when some labs fall together, all the others rise without having changed.
        """
        score, information = amounts
        past_score, past_information = self.history[1][..., labs].sum(axis=1)
        known = peers & (information > 0) & (past_information > 0)
        if known.sum() < LEAST_LABS:
            return 0
        change = score[known] / information[known] - past_score[known] / past_information[known]
        middle = float(np.median(change))
        # From the side that the fallen labs do not stretch.
        beyond = np.abs(change - middle)[np.sign(change - middle) == np.sign(middle)]
        sd = NORMAL_MAD * float(np.median(beyond)) if beyond.size else 0
        return middle if abs(middle) > CLEARLY * sd / np.sqrt(known.sum()) else 0

    def _noise(self) -> Noise:
        """A spell with one flag counts as flagged until its time to be confirmed has passed."""
        calls, amounts = self.history.astype(float)
        return estimate_noise(calls, amounts, self._before(self.onsets, self.labs.quiet < CONFIRM_WITHIN))

    def _before(self, onsets: Indices, drifted: Mask) -> Mask:
        """Rounds x labs: False from the onset on, where a side has drifted."""
        rounds = len(self.took_part)
        return np.arange(rounds)[:, None] < np.where(drifted, onsets, rounds).min(axis=0)

    def _limits(self, precision: Floats, false_alarms: float) -> Floats:
        """A lab whose amounts say less than the shadows' is held to limits between those with and without."""
        limits = self.shadows.limits(false_alarms)
        share = (precision / max(self.shadows.precision, 1e-9)).clip(max=1)
        return limits[..., :1] + share * np.diff(limits)

    def _note_flags(self, labs: Indices, beliefs: Beliefs, evidence: Floats, totals: Floats) -> Indices:
        """Store the beliefs, set the drifted labs aside, and return each side's likely onset."""
        flagged, recent = evidence > 1, beliefs.quiet <= CONFIRM_WITHIN
        onsets = self._likely_onsets(labs, beliefs)
        # A first flag may have spent its evidence, and then the filter dates the drift too late.
        onsets = np.where(recent, np.minimum(onsets, self.onsets[:, labs]), onsets)
        self.onsets[:, labs] = np.where(flagged, onsets, self.onsets[:, labs])

        self.suspect[labs] = evidence.max(axis=0) > np.where(self.suspect[labs], CLEARED, 1)
        self.history[..., labs] *= self._before(onsets, (flagged & recent) | (evidence > DECISIVE))
        for stored, part in zip(self.labs, beliefs.after_flags(flagged, totals), strict=True):
            stored[..., labs] = part
        return onsets

    def _likely_onsets(self, labs: Indices, beliefs: Beliefs) -> Indices:
        """Per side, the first round that leans that way within the drift's expected age."""
        ages = beliefs.mean_by_side(self.ages[:, labs]).round()
        rounds_left = self.took_part[::-1, labs].cumsum(axis=0)[::-1]
        possible = self.leaned[..., labs] & (rounds_left <= ages[:, None])
        possible[:, -1] = True
        return possible.argmax(axis=1)

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        own = (getattr(self, name) for name in self.ARRAYS)
        for array in (*self.labs, *self.shadows.beliefs, self.shadows.spread, self.shadows.precision, *own):
            np.save(stream, np.asarray(array))
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Tracker":
        tracker, stream = cls(), io.BytesIO(content)
        tracker.labs, shadows = (Beliefs(*(np.load(stream) for _ in Beliefs._fields)) for _ in range(2))
        tracker.shadows = Shadows(shadows, np.load(stream), float(np.load(stream)))
        for name in cls.ARRAYS:
            setattr(tracker, name, np.load(stream))
        return tracker
