from monitor.intake.presets import PRESETS
from monitor.program.rounds import defaults
from tests.support.site import soup, words
from tests.support.world import CODES, CORES, RIGHT

AMOUNTS = dict(zip(CORES, ["80%"] * 10 + ["5%"] * 10 + ["0%"] * 10, strict=True))
PATTERNS = dict(zip(CORES, ["overexpression"] * 10 + ["null"] * 5 + ["wild type"] * 15, strict=True))


def results_page(world, site, round_id, marker="ER"):
    return site.client(world.coordinator).get(f"/staff/results/{world.challenge(round_id, marker).id}")


def first_column(page):
    """By core: the reference, and the cell of the lab with most errors."""
    rows = soup(page).select("table.matrix tbody tr")
    return {row.th.text: tuple(cell.text for cell in row.select("td")[:2]) for row in rows}


def test_the_grid_tells_major_errors_from_errors_and_tolerated_differences(world, site):
    round_id = world.open_round(reference=AMOUNTS)
    wrong = AMOUNTS | {"A1": "0%", "A2": "30%", "B1": "0%", "C1": "5%"}
    world.submit_all(round_id, dict.fromkeys(CODES, AMOUNTS) | {"004": wrong})
    world.close(round_id)
    page = results_page(world, site, round_id)
    cells = first_column(page)
    assert [cells[core] for core in ("A1", "A2", "A3", "B1", "C1")] == [
        ("80%", "▼!"),
        ("80%", "▽"),
        ("80%", "+"),
        ("5%", "▼"),
        ("0%", "▲"),
    ]
    assert "3 of 30, 1 major" in words(page)


def test_patterns_have_no_direction(world, site):
    world.do(defaults.add_marker, world.coordinator, PRESETS["p53"])
    round_id = world.open_round(markers=["p53"], reference=PATTERNS)
    wrong = PATTERNS | {"A1": "wild type", "A2": "null"}
    world.submit_all(round_id, dict.fromkeys(CODES, PATTERNS) | {"004": wrong}, "p53")
    world.close(round_id)
    cells = first_column(results_page(world, site, round_id, "p53"))
    assert [cells[core] for core in ("A1", "A2")] == [("overexpression", "✕!"), ("overexpression", "✕")]


def test_labs_left_out_of_the_vote_are_named_and_statistics_are_folded_away(world, site):
    dead = dict.fromkeys(RIGHT, "N")
    page = results_page(world, site, world.closed_round(wrong={"002": dead, "005": dead}, reference=None))
    assert "Left out of the vote 002, 005" in words(page)
    unfolded = soup(page)
    for details in unfolded.select("details"):
        details.decompose()
    assert "Kappa" in words(page)
    assert "Kappa" not in unfolded.text
