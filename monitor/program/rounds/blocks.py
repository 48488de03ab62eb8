"""Which of a round's markers are cut from the same block: those whose array maps are the same."""

from collections import defaultdict

from monitor.program.tables.rounds import Challenge, Core, Round


def of_round(round_: Round) -> list[list[Challenge]]:
    """Its challenges, grouped by array. Those with no map yet form a group too."""
    by_map: dict[tuple[object, ...], list[Challenge]] = defaultdict(list)
    for challenge in round_.challenges:
        array = tuple((core.label, core.row, core.column, core.case) for core in challenge.cores)
        by_map[array].append(challenge)
    return list(by_map.values())


def array_for(round_: Round, marker_id: int) -> list[Core]:
    """New cores like the marker's own in this round, or like those that all its markers share.

    With several arrays nobody can say which a new marker is cut from, so it gets none.
    """
    models = [challenge for challenge in round_.challenges if challenge.marker_id == marker_id]
    if not models and len(of_round(round_)) == 1:
        models = round_.challenges
    cores = models[0].cores if models else []
    return [Core(label=core.label, row=core.row, column=core.column, case=core.case) for core in cores]
