import datetime as dt
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pandas as pd
import pytest

from monitor.errors import Conflict, Forbidden, InputError
from monitor.intake.imports import Choices
from monitor.intake.presets import PRESETS
from monitor.intake.usual_harm import with_harm
from monitor.program.core import analyses
from monitor.program.imports import imports, store
from monitor.program.rounds import challenges, defaults
from monitor.program.submissions import submissions
from monitor.program.tables.alerts import Alert
from monitor.program.tables.analyses import Scope
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.operations import Mail
from monitor.program.tables.people import Lab
from monitor.program.tables.rounds import Challenge, Core, Round, RoundState, Slide
from monitor.program.tables.submissions import StoredCall, Submission
from monitor.sheets.source import Upload
from tests.support import publishing
from tests.support.fixtures import quiet_service
from tests.support.site import soup, words
from tests.support.tables import problems
from tests.support.world import CODES, OVER, RIGHT, UNDER


def past(rounds=("old 1",), labs=CODES, wrong=None):
    """`wrong` gives entries by round and lab."""
    return pd.DataFrame(
        [
            (name, "ER", lab, core, result)
            for name in rounds
            for lab in ("REFERENCE", *labs)
            for core, result in (wrong or {}).get((name, lab), RIGHT).items()
        ],
        columns=["round", "marker", "lab", "core", "result"],
    )


def load(world, *sources, **choices):
    return imports.import_now(world.service, world.coordinator, sources, Choices(**choices))[0]


def undo(world, import_id):
    imports.undo(world.service, world.coordinator, import_id)


def challenge_of(world, name):
    with world.read() as session:
        challenge = world.one(Challenge, round_id=world.one(Round, name=name).id)
        return challenges.read_calls(session, session.get(Challenge, challenge.id))


def test_an_old_round_keeps_its_cutoff_verdicts_protocols_and_raw_text(any_world):
    text = (
        "lab;core;result;clone;verdict\nREFERENCE;A1;neg;;\n17;A1;5%;SP1;fail\n17;A2;12,3%;;\n17;A3;;;\n"
        "002;A1;pos, strong;;\n009;A1;;;not submitted"
    )
    load(
        any_world,
        Upload("Run 3 ER.csv", text.encode()),
        dates={"3": dt.date(2009, 5, 1)},
        cutoffs={"3": {"er": "10%"}},
        lab_codes={"17": "001"},
    )
    round_, calls = any_world.one(Round), challenge_of(any_world, "3")
    assert (round_.state, round_.imported, round_.held_on) == (
        RoundState.PUBLISHED,
        True,
        dt.date(2009, 5, 1),
    )
    assert (calls.labs, calls.absent, calls.level.tolist()) == (("001", "002"), ("009",), [[0, 1], [1, -2]])
    assert (calls.marker.cutoffs[0].threshold, calls.reference.tolist()) == (10, [0, -2])
    assert calls.issued == {"001": "unsatisfactory", "009": "not submitted"}
    assert calls.protocols == {"001": {"clone": "SP1"}}
    assert {(call.raw, call.percent) for call in any_world.all(StoredCall)} == {
        ("5%", 5),
        ("12,3%", 12.3),
        ("pos, strong", None),
    }


def test_history_is_published_mails_nobody_and_alerts_only_on_current_problems(world):
    rounds = [f"old {number}" for number in range(1, 10)]
    load(world, past(rounds, wrong={("old 1", "002"): OVER, ("old 9", "003"): UNDER}))
    world.settle()
    assert {alert.subject for alert in world.all(Alert)} == {"lab:003"}
    assert world.all(Mail) == []
    with world.read() as session:
        published = analyses.current(session, world.all(Challenge)[0].marker_id, Scope.PUBLISHED)
    assert published.verdicts["round"].unique().tolist() == rounds


def test_importing_again_adds_only_what_is_new(world):
    load(world, past(labs=CODES[:3]))
    respelled = past(labs=CODES[:3]).replace({"P": "positive"}).iloc[::-1]
    assert load(world, respelled) is None
    assert world.one(Import, id=load(world, past())).calls == 3 * 30
    assert len(world.all(StoredCall)) == 6 * 30


@pytest.mark.parametrize(
    ("sources", "choices", "cause"),
    [
        ([past(wrong={("old 1", "002"): UNDER})], {}, "other results or verdicts for labs 002"),
        ([past(wrong={("old 1", "REFERENCE"): UNDER})], {}, "other reference calls"),
        ([past()], {"cutoffs": {"old 1": {"ER": "10"}}}, "imported before with the cut-off 1%"),
        ([past(["2"]), past(["2"], wrong={("2", "002"): UNDER})], {}, "Lab 002 has different results"),
        ([past(["Live"])], {}, "already runs a round of this name"),
        ([past(["2"], ["1"])], {}, "1=001 if it is"),
        ([past(["2"])], {"cutoffs": {"3": {"ER": "10"}}}, 'no round "3"'),
        ([past(["2"])], {"cutoffs": {"2": {"ER": ">10"}}}, "not a cut-off"),
        ([past(["2"])], {"dates": {"2": dt.date(2199, 1, 1)}}, "in the future"),
        ([past(["2"]).drop(columns="marker")], {}, "which marker"),
    ],
)
def test_a_contradiction_stops_the_whole_import(world, sources, choices, cause):
    load(world, past())
    world.draft_round("live")
    assert cause in problems(load, world, *sources, **choices)[0]
    assert (len(world.all(StoredCall)), len(world.all(Import))) == (180, 1)


def test_files_of_one_round_are_merged_and_positions_link_nothing(world):
    def sheet(name):
        return Upload(f"{name}.csv", b"case,001,002\n1,P,P\n2,N,N")

    names = {"2019 ER": "2019", "2019 PR": "2019", "2020 ER": "2020"}
    load(world, *map(sheet, names), round_names=names)
    assert (len(world.all(Round)), len(world.all(Challenge))) == (2, 3)
    assert {core.case for core in world.all(Core)} == {"2019/1", "2019/2", "2020/1", "2020/2"}


def test_a_new_lab_that_has_since_left_is_inactive(world):
    load(world, past(["1"], ["gone"]), past(["2", "3"], ["here"]))
    assert (world.one(Lab, code="gone").active, world.one(Lab, code="here").active) == (False, True)


def test_undo_takes_out_its_own_and_nothing_else(any_world):
    world = any_world
    first = load(world, past().query("lab != 'REFERENCE'"))
    second = load(world, past(["old 1", "old 2"], [*CODES, "new"], {("old 2", "003"): UNDER}))
    world.settle()
    assert world.all(Alert)
    undo(world, second)
    world.settle()
    calls = challenge_of(world, "old 1")
    assert (calls.labs, calls.reference, len(calls.cores)) == (CODES, None, 30)
    assert (len(world.all(Round)), world.all(Alert), world.all(Lab, code="new")) == (1, [], [])
    marker_id = world.one(Challenge).marker_id
    with world.read() as session:
        assert set(analyses.current(session, marker_id, Scope.PUBLISHED).verdicts["lab"]) == set(CODES)
    undo(world, first)
    world.settle()
    assert [world.all(table) for table in (Round, Core, Slide, StoredCall)] == [[]] * 4
    with world.read() as session:
        assert analyses.current(session, marker_id, Scope.PUBLISHED) is None
    assert load(world, past())


def test_an_interrupted_import_is_finished_by_running_it_again(world, monkeypatch):
    store_round = store.store_round

    def interrupted(tx, actor, batch, round_):
        store_round(tx, actor, batch, round_)
        if round_.name == "1":
            raise KeyboardInterrupt

    monkeypatch.setattr(store, "store_round", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load(world, past(["1", "2"]))
    assert (world.one(Round).name, world.one(Import).state) == ("2", ImportState.IMPORTING)
    monkeypatch.undo()
    load(world, past(["1", "2"]))
    batch = world.one(Import)
    assert (batch.state, batch.calls, len(world.all(StoredCall))) == (ImportState.IMPORTED, 360, 360)


def test_the_rounds_of_an_import_that_an_obstacle_stopped_are_analysed_until_it_is_undone(world, monkeypatch):
    store_round = store.store_round

    def until_the_worker_dies(tx, actor, batch, round_):
        if round_.name == "1":
            raise KeyboardInterrupt
        store_round(tx, actor, batch, round_)

    upload = Upload("old.csv", past(["1", "2"]).to_csv(index=False).encode())
    import_id = world.do(imports.upload, world.coordinator, [upload]).id
    world.settle()
    world.do(imports.confirm, world.coordinator, import_id)
    monkeypatch.setattr(store, "store_round", until_the_worker_dies)
    with pytest.raises(KeyboardInterrupt):
        imports.run_import(world.service, SimpleNamespace(subject_id=import_id))
    monkeypatch.undo()
    world.draft_round("1")  # takes the name before the next try
    world.settle()

    with world.read() as session:
        assert "already runs a round" in session.get(Import, import_id).preview["problems"][0]
    assert publishing.seen_verdicts(world, "002") == {"2": "satisfactory"}
    undo(world, import_id)
    world.settle()
    assert publishing.seen_verdicts(world, "002") == {}


def test_a_round_with_amended_reports_stays(world):
    import_id = load(world, past(labs=CODES[:3]))
    world.settle()
    publishing.publish(world, world.one(Round).id, "Reissued for the audit.")
    with pytest.raises(Conflict, match="amended reports of round old 1"):
        undo(world, import_id)
    assert "Amended reports" in problems(load, world, past())[0]


def test_staffs_later_changes_do_not_reach_labs_through_an_import(world):
    first = load(world, past(labs=CODES[:3]))
    load(world, past(labs=CODES[3:5]))
    world.settle()
    world.do(submissions.withdraw, world.coordinator, world.all(Submission)[-1].id, "Wrong slide.")
    assert "Staff have changed it" in problems(load, world, past())[0]
    with pytest.raises(Conflict, match="staff have changed round old 1"):
        undo(world, first)


def test_staff_of_a_participating_lab_cannot_write_history(world):
    with pytest.raises(Forbidden):
        imports.import_now(world.service, world.insider, [past()])


def test_a_lab_cannot_be_renamed_to_the_reference(world):
    with pytest.raises(InputError, match="stands for the reference"):
        load(world, past(labs=["B17"]), lab_codes={"B17": "REFERENCE"})
    assert world.all(Round) == []


def one_marker(marker, reference, lab, **more):
    return pd.DataFrame({"case": ["T1", "T2"], "REFERENCE": reference, "001": lab}).assign(
        round="old", marker=marker, **more
    )


def test_an_old_round_keeps_ranges_sections_and_the_references_amounts(world):
    load(world, one_marker("KI67", ["1", "30-40%"], ["<5%", "35"], section="12"))
    calls = challenge_of(world, "old")
    assert calls.reference_ends.tolist() == [[1, 30], [1, 40]]
    assert (calls.low[0, 0], calls.high[0, 0]) == pytest.approx((0, 4.999))
    assert (calls.marker, calls.sections) == (with_harm(PRESETS["Ki-67"]), {"001": 12})


@pytest.mark.parametrize("cutoffs", [{}, {"old": {"PD-L1": "CPS 1, 10"}}])
def test_plain_pd_l1_joins_the_programs_marker_for_its_scoring(world, cutoffs):
    with world.write() as tx:
        for name in ("PD-L1 TPS", "PD-L1 CPS"):
            defaults.take_preset(tx, world.coordinator, name)
    load(world, one_marker("PD-L1", ["CPS 5", "20"], ["1", "0"]), cutoffs=cutoffs)
    assert world.one(Challenge).definition == with_harm(PRESETS["PD-L1 CPS"])
    assert [call.level for call in world.all(StoredCall)] == [1, 0]


def held(world):
    """By round, its labs and whether it has a reference; and the labs that imports added."""
    calls = {round_.name: challenge_of(world, round_.name) for round_ in world.all(Round)}
    rounds = {name: (set(one.labs), one.reference is not None) for name, one in calls.items()}
    return rounds, {lab.code for lab in world.all(Lab)} - set(CODES)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_overlapping_imports_are_undone_in_either_order(any_world, order):
    world = any_world
    listed = [(["1", "2"], {"x", "y"}), (["2", "3"], {"y", "z"})]
    ids = [load(world, past(rounds, sorted(labs))) for rounds, labs in listed]
    undo(world, ids[order[0]])
    rounds, labs = listed[order[1]]
    assert held(world) == (dict.fromkeys(rounds, (labs, True)), labs)
    undo(world, ids[order[1]])
    assert held(world) == ({}, set())
    assert world.all(StoredCall) == []


def test_an_import_stays_in_the_name_of_whoever_started_it_and_its_labs_can_be_named(site, world):
    import_id = load(world, past(labs=["x", "y"]))
    staff = site.client(world.administrator)
    assert "2 labs named." in words(staff.send("/staff/labs/list", pasted="code,name\nx,Ex\ny,Why"))
    world.do(imports.ask_undo, world.administrator, import_id)
    assert soup(staff.get("/staff/history")).select("tbody td")[-1].text == "coordinator"


def test_another_process_gets_to_write_between_an_imports_rounds(world, monkeypatch):
    site = quiet_service(data_dir=world.service.settings.data_dir)
    store_round = store.store_round
    waiting = []
    rounds_waited = []

    def change():
        with site.write():
            pass

    def slowly(*arguments):
        store_round(*arguments)
        if not waiting:
            waiting.append(pool.submit(change))
        if wait(waiting, timeout=0.6).not_done:
            rounds_waited.append(arguments[-1].name)

    monkeypatch.setattr(store, "store_round", slowly)
    with ThreadPoolExecutor(1) as pool:
        load(world, past(rounds=[f"old {number}" for number in range(6)]))
    assert 1 <= len(rounds_waited) <= 3
