"""Labs 001 to 003 call the first twelve positive cores negative, and no reference says who is right."""

import pytest

from monitor.errors import Conflict, Forbidden, InputError
from monitor.program.publishing import appeals, publications
from monitor.program.rounds import arrays, enrolment, rounds, splits
from monitor.program.rounds.challenges import load_calls
from monitor.program.submissions import submissions
from monitor.program.tables.operations import AuditEntry, Mail
from monitor.program.tables.publications import Publication
from monitor.program.tables.rounds import Challenge, Round, Slide, SplitChoice, SplitRuling, new_stamp
from monitor.program.tables.submissions import Submission
from tests.support.publishing import mark_imported, publish, report_of, run_verify, undrawn  # noqa: F401
from tests.support.site import fields_of, soup, words
from tests.support.tokens import api
from tests.support.world import CODES, CORES, RIGHT, read

pytestmark = pytest.mark.usefixtures("undrawn")

WEAK = RIGHT | dict.fromkeys(CORES[:12], "N")
LESS = list(CODES[:3])
MORE = list(CODES[3:])


def split_round(world, close=True, **thresholds):
    round_id = world.open_round(reference=None, **thresholds)
    for code in CODES:
        weak = code in LESS
        world.submit(round_id, code, WEAK if weak else RIGHT, protocol={"lot": "L7" if weak else "L8"})
    if close:
        world.close(round_id)
    return round_id


def camps_of(world, round_id):
    with world.read() as session:
        return splits.camps(session, world.coordinator, session.get_one(Round, round_id).challenges[0])


def rule(world, round_id, choice, reason="Seen on the control slide", by=None, reviewed=None):
    camps = camps_of(world, round_id)
    decision = splits.SplitDecision(choice, reason, reviewed or (camps and camps.version))
    world.do(splits.rule, by or world.coordinator, world.challenge(round_id).id, decision)


def verdicts(world, round_id):
    with world.read() as session:
        challenge = session.get_one(Challenge, world.challenge(round_id).id)
        return list(publications.verdicts(load_calls(session, challenge)).values())


def obstacles(world, round_id):
    with world.read() as session:
        return publications.obstacles(session, session.get_one(Round, round_id))


def test_the_camps_show_what_they_share_and_where_they_differ(world):
    camps = camps_of(world, split_round(world))
    assert (camps.less.labs, camps.more.labs) == (LESS, MORE)
    assert camps.less.shares == [splits.SharedProtocol("lot", "L7", 3)]
    assert [(one.core, one.less, one.more) for one in camps.cores] == [
        (core, "negative", "positive") for core in CORES[:12]
    ]


def test_publication_waits_for_the_ruling_and_its_reason_reaches_the_reports(any_world):
    world = any_world
    round_id = split_round(world)
    with pytest.raises(Conflict, match="two camps on ER"):
        publish(world, round_id)
    rule(world, round_id, SplitChoice.MORE, "Lab 002 and its camp used a weak lot")
    publication = publish(world, round_id)
    with world.read() as session:
        facts = session.get_one(Publication, publication.id).facts.markers["ER"]
    assert facts.split_ruling == "[withheld] and its camp used a weak lot"
    assert report_of(world, round_id, "001").verdicts == {"ER": "unsatisfactory"}
    assert report_of(world, round_id, "004").verdicts == {"ER": "satisfactory"}
    assert run_verify(world).exit_code == 0


def test_a_ruling_can_be_replaced_and_lifted_and_none_is_lost(world):
    round_id = split_round(world)
    rule(world, round_id, SplitChoice.LESS)
    assert verdicts(world, round_id) == ["satisfactory"] * 3 + ["unsatisfactory"] * 3
    rule(world, round_id, SplitChoice.ALL)
    assert verdicts(world, round_id) == ["satisfactory"] * 6  # the disputed cores go ungraded
    rule(world, round_id, SplitChoice.LIFT)
    assert verdicts(world, round_id) == ["not evaluable"] * 6
    assert len(world.all(SplitRuling)) == len(world.all(AuditEntry, action="ruled on split")) == 3
    with pytest.raises(Conflict, match="no ruling to lift"):
        rule(world, round_id, SplitChoice.LIFT)


def test_a_ruling_needs_impartial_staff_a_reason_and_the_camps_that_they_saw(world):
    round_id = split_round(world, close=False)
    with pytest.raises(Forbidden):
        rule(world, round_id, SplitChoice.LESS, by=world.insider)
    with pytest.raises(InputError, match="Say why"):
        rule(world, round_id, SplitChoice.LESS, reason=" ")
    seen = camps_of(world, round_id).version
    world.submit(round_id, "003", RIGHT)
    world.submit(round_id, "004", WEAK)
    with pytest.raises(Conflict, match="camps have changed"):
        rule(world, round_id, SplitChoice.MORE, reviewed=seen)
    assert world.all(SplitRuling) == []


def test_staff_are_warned_when_the_camps_change_under_a_ruling(world):
    round_id = split_round(world, close=False)
    rule(world, round_id, SplitChoice.MORE)
    world.submit(round_id, "003", RIGHT)
    world.close(round_id)
    with world.read() as session:
        warnings = publications.warnings(session, session.get_one(Round, round_id))
    assert any("camps have changed since the ruling" in warning for warning in warnings)


def test_a_ruling_lapses_with_the_results_of_the_camp_that_it_chose(world):
    round_id = split_round(world)
    rule(world, round_id, SplitChoice.MORE)
    for code in MORE:
        sent = world.one(Submission, slide_id=world.slide_id(round_id, code))
        world.do(submissions.withdraw, world.coordinator, sent.id, "Another round's slide")
    with world.read() as session:
        assert load_calls(session, session.get_one(Round, round_id).challenges[0]).ruled_sound == ()


def test_a_lone_reference_lab_whose_stain_failed_holds_up_the_round_until_staff_rule(world, site):
    round_id = world.draft_round(reference=None)
    everyone = {world.challenge(round_id).id: world.lab_ids.values()}
    world.do(enrolment.enrol, world.coordinator, round_id, everyone, [world.lab_ids["001"]])
    world.do(rounds.open_round, world.coordinator, round_id)
    world.submit_all(round_id, {"001": WEAK})
    world.close(round_id)
    assert set(verdicts(world, round_id)) == {"not evaluable"}
    assert obstacles(world, round_id)
    assert camps_of(world, round_id).less.reference_labs == ["001"]
    staff, results = site.client(world.coordinator), f"/staff/results/{world.challenge(round_id).id}"
    assert "1 lab reports less" in words(staff.get(results))
    assert "Lab 001 is the only reference lab" in words(staff.get(f"{results}/split"))

    rule(world, round_id, SplitChoice.MORE)
    assert verdicts(world, round_id) == ["unsatisfactory"] + ["satisfactory"] * (len(CODES) - 1)
    publish(world, round_id)
    assert run_verify(world).exit_code == 0


def test_a_staff_reference_or_every_lab_voting_needs_no_ruling(world):
    round_id = split_round(world)
    challenge = world.challenge(round_id)
    world.do(arrays.set_reference, world.coordinator, challenge.id, read(challenge, RIGHT))
    assert obstacles(world, round_id) == []
    assert obstacles(world, split_round(world, name="2", voting="every_lab")) == []


def test_a_ruling_lifted_after_authorisation_halts_the_build(world):
    round_id = split_round(world)
    rule(world, round_id, SplitChoice.MORE)
    world.settle()
    world.do(publications.request_publication, world.coordinator, round_id)
    rule(world, round_id, SplitChoice.LIFT)
    world.settle()
    publication = world.one(Publication)
    assert publication.published_at is None
    assert "two camps" in publication.halted


def test_an_appeals_amendment_waits_too_and_whoever_ruled_cannot_decide(world):
    round_id = split_round(world)
    arbiter = world.add_user("arbiter", world.coordinator.role)
    rule(world, round_id, SplitChoice.MORE, by=arbiter)
    publish(world, round_id)
    appeal = world.do(appeals.file, world.labs["002"], world.slide_id(round_id, "002"), "We were right")
    rule(world, round_id, SplitChoice.LIFT)
    upheld = appeals.AppealDecision(True, "The ruling is in doubt", "satisfactory")
    with pytest.raises(Forbidden, match="ruled on which labs were right"):
        world.do(appeals.decide, arbiter, appeal.id, upheld)
    world.do(appeals.decide, world.administrator, appeal.id, upheld)
    world.settle()
    assert len(world.all(Publication)) == 1
    assert world.all(Mail, subject="Round 1 needs an amendment")


def test_imported_verdicts_stand_and_hold_up_no_amendment(world):
    round_id = split_round(world)
    with world.write() as tx:
        for code in CODES:
            tx.get_one(Slide, world.slide_id(round_id, code)).issued_verdict = "satisfactory"
        tx.get_one(Round, round_id).challenges[0].stamp = new_stamp()
    mark_imported(world, round_id)
    assert obstacles(world, round_id) == []
    assert verdicts(world, round_id) == ["satisfactory"] * 6


def test_the_page_is_linked_from_publication_and_previews_before_it_saves(world, site):
    round_id = split_round(world)
    staff = site.client(world.coordinator)
    url = soup(staff.get(f"/staff/rounds/{round_id}/publication")).select_one("a[href$='/split']")["href"]
    assert site.client(world.insider).get(url).status_code == 403

    preview = staff.send(url, **fields_of(staff.get(url)) | {"choice": "more", "reason": "Controls"})
    assert "This would change 6 verdicts" in words(preview)
    other_choice = staff.send(url, **fields_of(preview) | {"choice": "less"})
    assert world.all(SplitRuling) == []
    assert "The ruling is recorded" in words(staff.send(url, **fields_of(other_choice)))
    assert world.one(SplitRuling).choice == SplitChoice.LESS


def test_the_api_shows_the_camps_and_takes_a_ruling(world, site):
    url = f"/api/v1/rounds/{split_round(world)}/split"
    client = api(site, world.coordinator)
    assert api(site, world.insider).get(f"{url}?marker=ER").status_code == 403
    found = client.get(f"{url}?marker=ER").json
    assert (found["awaits_ruling"], found["camps"]["less"]["labs"]) == (True, LESS)

    ruling = {"marker": "ER", "choice": "more", "reason": "Controls", "reviewed": found["camps"]["version"]}
    assert client.post(url, json=ruling | {"reviewed": "older"}).status_code == 409
    moved = client.post(f"{url}?dry_run=true", json=ruling).json["moved"]
    assert moved[0] == {"lab": "001", "before": "not evaluable", "after": "unsatisfactory"}
    assert world.all(SplitRuling) == []
    assert client.post(url, json=ruling).json["moved"] == moved
    found = client.get(f"{url}?marker=ER").json
    assert (found["awaits_ruling"], found["ruling"]["choice"]) == (False, "more")
