"""Whether a model was scored on patients who had no part in making it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

Label = Literal["independent", "cross_validated", "unverified", "not_independent"]


@dataclass(frozen=True)
class ModelUse:
    """The patients behind one reported model, by id."""

    name: str
    evaluated_on: Collection[str]
    fitted_on: Collection[str] = ()  # everyone used in fitting or in choosing
    cross_validated: bool = False  # each patient was scored by a fit that left them out
    external: bool = False  # made elsewhere, from patients unknown here
    # Equal for models that are the same whatever the data. Scoring such a model again chooses nothing.
    identity: str | None = None


@dataclass(frozen=True)
class EarlierUse:
    """Patients whose outcomes have already been seen, and so may have steered the choice of a model."""

    source: str
    patients: Collection[str]
    certain: bool = True  # false if only the ids are known to match


@dataclass(frozen=True)
class Independence:
    model: str
    label: Label
    reason: str


def judge(use: ModelUse, earlier: Iterable[EarlierUse] = ()) -> Independence:
    return Independence(use.name, *_verdict(use, earlier))


def _verdict(use: ModelUse, earlier: Iterable[EarlierUse]) -> tuple[Label, str]:
    scored = set(use.evaluated_on)
    reused = scored.intersection(use.fitted_on)
    if not scored:
        return "not_independent", "It describes the patients it was fitted on, and was scored on no others."
    if reused and not use.cross_validated:
        return "not_independent", f"{_share(reused, scored)} were also used to fit or choose it."
    overlapping = [one for one in earlier if not scored.isdisjoint(one.patients)]
    seen = {one.source: scored.intersection(one.patients) for one in overlapping if one.certain}
    if seen:
        return "not_independent", (
            f"{_share(set().union(*seen.values()), scored)} had been used before, in {_listed(list(seen))}, "
            "which may have steered the choice of this model."
        )
    if overlapping and not use.external:
        return "unverified", (
            f"Some ids also occur in {_listed([one.source for one in overlapping])}, whose file was erased, "
            "so Stainwatch cannot tell whether they are the same people. If they are not, the model is "
            f"{'cross-validated' if use.cross_validated else 'independent'}."
        )
    if use.cross_validated:
        return "cross_validated", "Each patient was scored by a fit that left them out; none was set aside."
    if use.external:
        return "unverified", (
            "The predictions came with the file. This is an independent test only if none of these patients "
            "was used to build the tool, which the file cannot show."
        )
    return "independent", f"None of the {len(scored):,} patients scored was used to fit or choose it."


def _share(some: set[str], scored: set[str]) -> str:
    return f"{'All' if some == scored else f'{len(some):,} of the'} {len(scored):,} patients scored"


def _listed(sources: list[str]) -> str:
    return ", ".join(sources[:3]) + (f" and {len(sources) - 3} more" if len(sources) > 3 else "")
