import random

import pytest

from monitor.program.rounds.withholding import Withholder

LABS = [
    ("007", "Central"),
    ("003", "St Mary's  Hospital"),
    ("B", "Karolinska"),
    ("L012", "Reading"),
    ("150", ""),
]
withhold = Withholder(LABS, cases={"S24-118", "0042", "A1"}, cores={"A1", "A2"})


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *(
            (f"{one} complained", "[withheld] complained")
            for one in ("lab 7", "Lab7", "lab #07", "Lab No. 7", "007")
        ),
        *(
            (f"{one} complained", "[withheld] complained")
            for one in ("lab-7", "participant 12", "l012", "lab b")
        ),
        ("labs 3, 7, and 150 lost 3 cores", "[withheld] lost 3 cores"),
        ("labs 3 & 7 and laboratory\n7's slide", "[withheld] and [withheld]'s slide"),
        ("Central complained", "[withheld] complained"),
        ("as sent by Central, and by lab central", "as sent by [withheld], and by [withheld]"),
        ("central's slide and the Central lab", "[withheld]'s slide and the [withheld] lab"),
        ("karolinska and st mary's\nhospital", "[withheld] and [withheld]"),
        ("s24-118, case 42 and case A1", "[withheld], [withheld] and [withheld]"),
        ("see scan_007.png", "see scan_[withheld].png"),
    ],
)
def test_what_names_a_lab_or_a_case_is_withheld(typed, read):
    assert withhold(typed) == read


@pytest.mark.parametrize(
    "typed",
    [
        "Voided after central review of a reading error.",
        "Central review agreed. Central necrosis in A1.",
        "7 labs missed 3 cores (p = 0.007), with 150 cells in row B",
        "The label 7 came off, and lab 70 is no lab of ours",
    ],
)
def test_ordinary_words_and_counts_stay(typed):
    assert withhold(typed) == typed


def test_no_padding_of_a_code_gets_through():
    rng = random.Random(0)
    codes = [f"{number:04d}" for number in rng.sample(range(1, 2000), 200)]
    withhold = Withholder([(code, "") for code in codes], (), ())
    for code in codes:
        assert withhold(f"Ask lab {int(code):0{rng.randint(1, 6)}d}.") == "Ask [withheld]."
