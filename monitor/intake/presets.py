"""The ready-made markers, and the names that markers go by."""

from collections.abc import Collection
from functools import lru_cache

from monitor.intake.letters import letters
from monitor.intake.markers import Cutoff, Marker

HER2_GRADES = ("0", "1+", "2+", "3+")
HER2_GRADES_WITH_ULTRALOW = ("0", "0+", "1+", "2+", "3+")
REPAIR_PROTEINS = ("MLH1", "PMS2", "MSH2", "MSH6")


def _her2(grades: tuple[str, ...]) -> Marker:
    """Both presets are the marker HER2 and name their cut-offs alike, so a lab's history runs on."""
    names = [*(f"{grade} or more" for grade in grades[1:-1]), grades[-1]]
    cutoffs = tuple(Cutoff(name=name, threshold=place) for place, name in enumerate(names, start=1))
    return Marker(name="HER2", scale="ordinal", grades=grades, cutoffs=cutoffs)


PRESETS = {
    "ER": Marker(name="ER", scale="percent", low_positive_to=10),
    "PR": Marker(name="PR", scale="percent"),
    "HER2": _her2(HER2_GRADES),
    "HER2 with 0+": _her2(HER2_GRADES_WITH_ULTRALOW),
    "Ki-67": Marker(name="Ki-67", scale="percent", cutoffs=(Cutoff(threshold=20),), words=("low", "high")),
    "PD-L1 TPS": Marker(
        name="PD-L1 TPS",
        scale="percent",
        cutoffs=(Cutoff(name="1% or more", threshold=1), Cutoff(name="50% or more", threshold=50)),
    ),
    "PD-L1 CPS": Marker(
        name="PD-L1 CPS",
        scale="number",
        maximum=100,
        cutoffs=(Cutoff(name="1 or more", threshold=1), Cutoff(name="10 or more", threshold=10)),
    ),
    **{name: Marker(name=name, words=("lost", "retained"), abnormal="low") for name in REPAIR_PROTEINS},
    "p53": Marker(
        name="p53",
        scale="nominal",
        grades=("wild type", "overexpression", "null", "cytoplasmic"),
        cutoffs=(Cutoff(name="abnormal"),),
        words=("wild type", "abnormal"),
    ),
}
STARTING_MARKERS = ("ER", "PR", "HER2")  # of a new program; staff add the others as they need them

OTHER_NAMES = {
    "ER": ("estrogen receptor", "oestrogen receptor", "estrogen", "oestrogen", "ER alpha", "ERα"),  # noqa: RUF001
    "PR": ("PgR", "progesterone receptor", "progesterone"),
    "HER2": ("HER2/neu", "ERBB2", "c-erbB-2", "HER2 IHC"),
    "HER2 with 0+": ("HER2 ultralow",),
    "Ki-67": ("MIB-1", "MKI67", "Ki-67 index"),
    "PD-L1": ("CD274",),
    "PD-L1 TPS": ("tumour proportion score", "tumor proportion score"),
    "PD-L1 CPS": ("combined positive score",),
    **{name: (f"h{name}",) for name in REPAIR_PROTEINS},
    "p53": ("TP53",),
}
# These names leave the scoring open, so a file's entries decide it. The first is the usual one.
SCORINGS = {"HER2": ("HER2", "HER2 with 0+"), "PD-L1": ("PD-L1 TPS", "PD-L1 CPS")}


_USUAL_NAMES = {letters(other): name for name, others in OTHER_NAMES.items() for other in (name, *others)}


def usual_name(name: str) -> str | None:
    """Of a ready-made marker, by any of its names."""
    return _USUAL_NAMES.get(letters(name))


def marker_key(name: str) -> str:
    """Equal for the spellings of one marker: ER and estrogen receptor, Ki-67 and KI67."""
    return letters(usual_name(name) or name) or name


def presets_for(name: str) -> list[Marker]:
    """The ready-made definitions that a name can mean, each under that name's usual spelling."""
    usual = usual_name(name)
    if usual is None:
        return []
    return [PRESETS[one].model_copy(update={"name": usual}) for one in SCORINGS.get(usual, (usual,))]


@lru_cache(maxsize=1000)
def antigen(name: str) -> str | None:
    """What a marker stains, if a ready-made one does too: PD-L1 for "PD-L1 CPS" and for "PD-L1 (22C3)"."""
    key = marker_key(name)
    for stained in ("HER2", "Ki-67", "PD-L1", *REPAIR_PROTEINS, "p53"):
        if key.startswith(letters(stained)):
            return stained
    return usual_name(name)


def find_marker(name: str, among: Collection[str]) -> str | None:
    """The one of those names that `name` means, or None.

    Its own spelling comes first, since a program may have made both Ki-67 and MIB-1 for itself.
    """
    if name in among:
        return name
    same_letters = [one for one in among if letters(one) == letters(name) != ""]
    same_marker = [one for one in among if marker_key(one) == marker_key(name)]
    return next(iter(same_letters or same_marker), None)


def find_in_round(name: str, among: Collection[str]) -> str | None:
    """As `find_marker`, and "PD-L1" will do for the round's only PD-L1 marker."""
    same_antigen = [one for one in among if antigen(one) and antigen(one) == usual_name(name)]
    return find_marker(name, among) or (same_antigen[0] if len(same_antigen) == 1 else None)
