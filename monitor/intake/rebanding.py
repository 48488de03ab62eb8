"""Give a measured marker's table of differences other bands, keeping what it already says."""

import re
from collections.abc import Sequence

from monitor.errors import InputError
from monitor.intake.bands import bands
from monitor.intake.harm import Edge, Harm, Severity
from monitor.intake.markers import Marker
from monitor.sheets.sheet import quote

EDGE = re.compile(r"(over|>)? *([0-9]{1,5}(?:\.[0-9]{1,2})?) *%?", re.IGNORECASE)
MOST_EDGES = 20


def read_edges(texts: Sequence[str]) -> tuple[Edge, ...]:
    """From texts such as "over 10" and "50"."""
    edges = set()
    for text in texts:
        match = EDGE.fullmatch(text)
        if match is None:
            raise InputError(f"{quote(text)} is not where a band begins. Write it like 50, or over 10.")
        edges.add(Edge(at=float(match[2]), over=bool(match[1])))
    if len(edges) > MOST_EDGES:
        raise InputError(f"A marker can have at most {MOST_EDGES} further bands.")
    return tuple(sorted(edges, key=lambda edge: (edge.at, edge.over)))


def edges_in_words(edges: Sequence[Edge]) -> str:
    return ", ".join(f"{'over ' if edge.over else ''}{edge.at:g}" for edge in edges)


def rebanded(marker: Marker, harm: Harm, edges: tuple[Edge, ...]) -> Harm:
    """Each new band takes after the old one in which it begins. Two parts of one band tolerate each other."""
    old = bands(marker.model_copy(update={"harm": harm}))
    new = bands(marker.model_copy(update={"harm": harm.model_copy(update={"edges": edges})}))
    if any(band.low > band.high for band in new):
        raise InputError("Each further band must begin inside the scale, and not where another does.")
    parents = [sum(earlier.low <= band.low for earlier in old) - 1 for band in new]
    table = []
    for reference, its_parent in enumerate(parents):
        row = [
            Severity.TOLERATED if parent == its_parent else harm.table[its_parent][parent]
            for parent in parents
        ]
        row[reference] = Severity.AGREES
        table.append(tuple(row))
    return Harm(table=tuple(table), edges=edges, ratios=harm.ratios)
