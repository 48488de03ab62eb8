"""Where each typed character lands, in Chromium."""

import random

TYPED = {
    "pn\nn": ["P", "N", "N"],
    "p\n\nn": ["P", "", "N"],
    "P90\nn": ["P90", "N"],
    "u90\nn0": ["U", "90", "N0"],
    "n/a\np": ["N/a", "P"],
    "p 5%\n90\nnp": ["P 5%", "90", "N", "P"],
    "punevaluable\nunreadable\nn": ["P", "Unevaluable", "Unreadable", "N"],
    "uneg\nuno tumour\nun/a": ["U", "Neg", "U", "No tumour", "U", "N/a"],
}
ENTRIES = [
    "P",
    "N",
    "U",
    "",
    "Pos",
    "Neg",
    "Unsat",
    "Uninterpretable",
    "N/a",
    "P90",
    "90",
    "<1%",
    "No tumour",
]


def values(page):
    return page.eval_on_selector_all("input[data-row]", "cells => cells.map(cell => cell.value)")


def start_again(page, at=0):
    page.eval_on_selector_all("input[data-row]", "cells => cells.forEach(cell => { cell.value = '' })")
    page.focus("#review")
    page.locator("input[data-row]").nth(at).focus()


def focused(page):
    return page.evaluate("document.activeElement.name")


def keys_for(entries, rng):
    """Enter may be left out between a quick key and an entry that begins with one."""
    keys = ""
    for entry, following in zip(entries, [*entries[1:], ""], strict=True):
        runs_on = entry in ("P", "N", "U") and following.startswith(("P", "N", "U")) and rng.random() < 0.7
        keys += entry.lower() + ("" if runs_on else "\n")
    return keys


def test_every_character_lands_in_the_core_that_it_was_meant_for(site, world, chromium):
    round_id = world.open_round(markers=("ER", "PR", "HER2"), reference=None)
    with site.browser_page(chromium, world.labs["002"]) as page:
        page.clock.install()
        page.goto(f"/lab/rounds/{round_id}/upload")
        page.fill("#pasted", "core,ER\nA1,P")
        page.click("#read-file")
        page.get_by_role("button", name="Change something").click()
        page.wait_for_function("() => document.querySelector('[data-count]')?.textContent")

        rng = random.Random(13)
        drawn = [rng.choices(ENTRIES, [4, 4, 4, *[1] * 10], k=28) for _ in range(2)]
        for keys, expected in [*TYPED.items(), *((keys_for(entries, rng), entries) for entries in drawn)]:
            start_again(page)
            page.keyboard.type(keys)
            assert values(page) == expected + [""] * (90 - len(expected)), keys

        # A pause changes nothing, and Enter goes one step from the core that shows the cursor.
        start_again(page)
        for key, core in zip("p\n\nn9", ["A1", "A2", "A3", "A3", "A3"], strict=True):
            page.keyboard.type(key)
            page.clock.fast_forward(60_000)
            assert focused(page) == f"1:core:{core}"
        assert values(page)[:4] == ["P", "", "N9", ""]

        # A word gives back the core that its second letter had taken, and a held key fills one core.
        start_again(page, at=1)
        page.keyboard.type("90")
        page.keyboard.press("Shift+Enter")
        page.keyboard.type("unsat\n\n")
        for _ in range(3):
            page.keyboard.down("p")
        page.keyboard.up("p")
        assert values(page)[:4] == ["Unsat", "90", "P", ""]

        # Only Enter leads from one slide to the next, and from the last to Review.
        start_again(page, at=29)
        page.keyboard.type("unsat\np")
        assert values(page)[29:32] == ["Unsat", "P", ""]
        start_again(page, at=29)
        page.keyboard.type("pn")
        assert values(page)[29:31] == ["Pn", ""]
        start_again(page, at=89)
        page.keyboard.type("2+\n")
        assert page.evaluate("document.activeElement.id") == "review"
