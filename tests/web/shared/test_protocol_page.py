import io

from monitor.intake.panel import AGREED, GradedOn
from monitor.program.rounds import notices, protocol_lists, rounds
from monitor.program.tables.operations import Mail
from monitor.program.tables.rounds import Round
from monitor.program.tables.submissions import Draft, Submission
from tests.support import panels
from tests.support.browsing import press
from tests.support.site import fields_of, words
from tests.support.tokens import api
from tests.support.world import CORES


def mixed_round(world):
    """A panel alone grades ER, which has no map. PR is graded on both."""
    round_id = world.draft_round("1", markers=["ER", "PR"])
    with world.write() as tx:
        er, pr = tx.get_one(Round, round_id).challenges
        rounds.set_grading(tx, world.coordinator, er.id, GradedOn.PANEL, AGREED)
        rounds.set_grading(tx, world.coordinator, pr.id, GradedOn.BOTH, AGREED)
        er.cores = []
        rounds.open_round(tx, world.coordinator, round_id)
    return round_id


def test_a_lab_sends_corrects_and_posts_back_a_slide_that_only_a_panel_grades(site, world):
    round_id = panels.open_panel_round(world)
    world.do(protocol_lists.add, world.coordinator, protocol_lists.ListId("platform"), "Omnis")
    lab = site.client(world.labs["002"])
    url = f"/lab/slides/{world.slide_id(round_id, '002')}/results"
    assert "Protocol not sent yet Slide not back yet" in words(lab.get("/lab/rounds"))
    assert "Give the protocol" in words(lab.send(url, step="review"))
    refused = lab.send(url, step="review", **{"1:clone": "Our own", "1:dilution": "01:50"})
    assert "which a spreadsheet makes" in words(refused)

    review = lab.send(url, **fields_of(refused) | {"step": "review", "1:dilution": "1/50", "1:lot": "7"})
    assert not world.all(Submission)
    receipt = words(lab.send(url, **fields_of(review) | {"step": "send"}))
    assert "Dilution 1:50" in receipt
    assert "post the stained slide back" in receipt

    again = fields_of(lab.get(url)) | {"1:lot": "", "1:incubation_minutes": "1 h"}
    review = lab.send(url, **again, step="review")
    assert "Lot: not given (was 7) Incubation time: 60 min (was not given)" in words(review)
    lab.send(url, **fields_of(review) | {"step": "send"})
    stored = {"clone": "Our own", "dilution": "1:50", "incubation_minutes": "60"}
    assert world.one(Submission, version=2).protocol == stored

    others = site.client(world.labs["003"]).get(f"/lab/slides/{world.slide_id(round_id, '003')}/results")
    assert "Omnis" in others.text
    assert "Our own" not in others.text
    assert "Our own" in words(site.client(world.coordinator).get("/staff/protocol-lists/clone?marker=1"))
    assert site.client(world.insider).get("/staff/protocol-lists/clone?marker=1").status_code == 403

    panels.book_in(world, round_id, ["002"])
    world.close(round_id)
    assert "Protocol received Slide arrived" in words(lab.get(f"/lab/rounds/{round_id}"))
    assert "The deadline has passed" in words(lab.send(url, step="send"))
    staff = site.client(world.coordinator)
    for_lab = f"/staff/slides/{world.slide_id(round_id, '003')}/results"
    assert "Say why" in words(staff.send(for_lab, step="send", **{"1:clone": "SP1"}))
    assert "protocol is stored" in words(
        staff.send(for_lab, step="send", reason="By fax", **{"1:clone": "SP1"})
    )


def test_in_a_mixed_round_files_the_api_and_mail_ask_for_what_each_marker_needs(site, world):
    round_id = mixed_round(world)
    lab = site.client(world.labs["002"])
    template = lab.get(f"/lab/rounds/{round_id}/template.csv").text
    assert (template.count(",PR,"), template.count(",ER,")) == (len(CORES), 0)
    sheet = b"Marker,Core,Result,Dilution\nPR,A1,P,RTU\nER,A1,P,\n"
    review = lab.send(f"/lab/rounds/{round_id}/upload", step="file", file=(io.BytesIO(sheet), "ours.csv"))
    assert "The results for ER were not read" in words(review)
    lab.send(f"/lab/rounds/{round_id}/upload", **fields_of(review) | {"step": "send"})
    assert world.one(Submission).protocol == {"format": "ready-to-use"}

    program = api(site, world.labs["002"])
    slide = f"/api/v1/slides/{world.slide_id(round_id, '002')}"
    assert program.get(slide).json.items() >= {"graded_on": "panel", "slide_arrived": False}.items()
    assert "takes a protocol" in program.post(f"{slide}/submissions", json={"entries": {"A1": "P"}}).text
    contradictory = {"protocol": {"format": "RTU", "dilution": "1:9"}}
    assert program.post(f"{slide}/submissions", json=contradictory).status_code == 422
    body = {"protocol": {"dilution": "1 in 200"}}
    receipts = [
        program.post(f"{slide}/submissions", json=body, headers={"Idempotency-Key": "k"}).json
        for _ in range(2)
    ]
    assert receipts[0] == receipts[1]
    assert (receipts[0]["protocol"], receipts[0]["calls"]) == ({"dilution": "1:200"}, [])

    def reminded():
        before = len(world.all(Mail))
        with world.write() as tx:
            notices.reminder(tx, tx.get_one(Round, round_id))
        return {mail.lab_id: mail.body for mail in world.all(Mail)[before:]}

    bodies = reminded()
    assert "A panel grades ER: post the stained slide back" in bodies[world.lab_ids["002"]]
    assert "A panel grades ER: send your protocol, and post" in bodies[world.lab_ids["003"]]
    panels.book_in(world, round_id, ["002"])
    assert world.lab_ids["002"] not in reminded()


def test_a_draft_keeps_the_protocol_for_two_people_until_it_is_sent(site, world, chromium):
    world.submit(world.open_round("1"), "002", protocol={"lot": "old", "clone": "SP1", "vendor": "Ours"})
    url = f"/lab/slides/{world.slide_id(world.open_round('2'), '002')}/results"
    colleague = world.add_user("colleague", "lab", "002")

    def enter(page, field, text):
        with page.expect_response(lambda response: "/draft" in response.url):
            page.fill(f"[name='1:{field}']", text)
            page.keyboard.press("Tab")

    with (
        site.browser_page(chromium, world.labs["002"]) as ours,
        site.browser_page(chromium, colleague) as theirs,
    ):
        for page in (ours, theirs):
            page.goto(url)
            page.get_by_text("ER staining protocol").click()
        enter(ours, "lot", "new")
        enter(ours, "vendor", "")
        enter(theirs, "incubation_minutes", "1 h")
        theirs.get_by_text("now shows their vendor and lot").wait_for()
        assert theirs.input_value("[name='1:incubation_minutes']") == "1 h"

        enter(theirs, "core:A1", "90")
        press(theirs, "Review")
        theirs.get_by_text("Change the ER protocol").click()
        enter(theirs, "clone", "6F11")

        ours.goto(url)
        assert ours.locator("[name='1:lot']").is_visible()
        press(ours, "Review")
        press(ours, "Send")
    stored = {"lot": "new", "clone": "6F11", "incubation_minutes": "60"}
    assert world.all(Submission)[-1].protocol == stored
    assert not world.all(Draft)


def test_a_panels_slide_has_a_draft_that_nobody_sends_or_discards_unseen(site, world):
    slide = f"/lab/slides/{world.slide_id(panels.open_panel_round(world), '002')}"
    lab = site.client(world.labs["002"])
    url = f"{slide}/results"

    def type_in(**typed):
        form = fields_of(lab.get(url)) | {f"1:{name}": text for name, text in typed.items()}
        assert lab.post(f"{slide}/draft?part=protocol", data=form).json["notes"] == []

    type_in(lot="7")
    type_in(lot="")
    assert not world.all(Draft)
    type_in(lot="7", dilution="1/")
    assert "ER draft not sent" in words(lab.get("/lab/rounds"))
    left_open = fields_of(lab.get(url))
    assert (left_open["1:lot"], left_open["1:dilution"]) == ("7", "1/")
    review = lab.send(url, **left_open | {"step": "review", "1:dilution": "1/50"})

    type_in(lot="8")
    again = lab.send(url, **fields_of(review) | {"step": "send"})
    assert "now shows their lot" in words(again)
    assert fields_of(again).items() >= {"1:lot": "8", "1:dilution": "1:50"}.items()
    assert not world.all(Submission)

    refused = lab.send(url, **left_open, step="discard")
    assert "Someone has added to this draft" in words(refused)
    assert fields_of(lab.send(url, **fields_of(refused), step="discard"))["1:lot"] == ""
    assert not world.all(Draft)
