"""Two people, a page left open, and a request sent twice."""

from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

from monitor.program.tables.operations import HandledRequest
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import Round, Slide
from monitor.program.tables.submissions import Draft, StoredCall, Submission
from tests.support.site import fields_of, soup, words
from tests.support.tokens import api
from tests.support.world import RIGHT


def grid(entries):
    return {f"1:core:{core}": text for core, text in entries.items()}


def test_a_stale_form_is_refused_shows_what_changed_and_keeps_what_was_typed(site, world):
    url = f"/staff/labs/{world.lab_ids['002']}/edit"
    first, second = site.client(world.coordinator), site.client(world.administrator)
    left_open = fields_of(first.get(url))
    second.send(url, **fields_of(second.get(url)) | {"name": "Renamed meanwhile"})

    refused = first.post(url, data=left_open | {"name": "My own name"})
    assert refused.status_code == 409
    assert "Name Synthetic hospital 002 Renamed meanwhile" in words(refused)
    assert world.one(Lab, code="002").name == "Renamed meanwhile"
    first.send(url, **fields_of(refused))
    assert world.one(Lab, code="002").name == "My own name"


def test_a_stale_enrolment_drops_nobody(site, world):
    round_id = world.draft_round()
    url, staff = f"/staff/rounds/{round_id}/enrolment", site.client(world.coordinator)
    challenge = str(world.challenge(round_id).id)
    staff.send(url, **fields_of(staff.get(url)) | {challenge: [1, 2]})
    left_open = fields_of(staff.get(url))
    staff.send(url, **fields_of(staff.get(url)) | {challenge: [1, 2, 3]})
    assert "Lab 003, ER – Enrolled" in words(staff.post(url, data=left_open | {challenge: [1, 2, 4]}))
    assert sorted(slide.lab_id for slide in world.all(Slide)) == [1, 2, 3]


def test_of_several_sent_at_once_from_one_version_only_one_is_saved(site, world):
    url = f"/staff/labs/{world.lab_ids['002']}/edit"
    clients = [site.client(world.coordinator) for _ in range(4)]
    forms = [fields_of(client.get(url)) | {"name": f"Name {n}"} for n, client in enumerate(clients)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda client, form: client.post(url, data=form), clients, forms))
    assert sorted(answer.status_code for answer in answers) == [302, 409, 409, 409]


def test_twins_sent_at_once_act_once_and_both_reach_the_links(site, world):
    clients = [site.client(world.administrator) for _ in range(3)]
    person = {"name": "New", "email": "new@example.org", "role": "assessor"}
    form = fields_of(clients[0].get("/staff/people/new")) | person
    with ThreadPoolExecutor(3) as pool:
        (address,) = set(pool.map(lambda one: one.post("/staff/people/new", data=form).location, clients))
    assert len(world.all(User, name="New")) == 1

    page = soup(clients[0].get(address))
    link = page.select_one("#link-1")["value"]
    assert link.encode() in b64decode(page.select_one("a[download]")["href"].partition(",")[2])
    assert link.rpartition("/")[2].encode() not in world.one(HandledRequest).answer
    assert site.client(world.coordinator).get(address).status_code == 404


def test_the_api_takes_a_version_and_a_key_if_they_are_given(site, world):
    staff, url = api(site, world.coordinator), f"/api/v1/labs/{world.lab_ids['002']}"
    version = {"If-Match": staff.get(url).headers["ETag"]}
    assert staff.options(url).headers["ETag"] == version["If-Match"]
    assert staff.patch(url, json={"name": "First"}, headers=version).status_code == 200
    assert staff.patch(url, json={"name": "Second"}, headers=version).status_code == 412
    assert staff.patch(url, json={"name": "Third"}).json["name"] == "Third"

    new = {"name": "9", "markers": ["ER"], "deadline": "2040-01-01T12:00:00Z"}
    first, again = (staff.post("/api/v1/rounds", json=new, headers={"Idempotency-Key": "k"}) for _ in "12")
    assert (again.status_code, again.json) == (201, first.json)
    assert len(world.all(Round)) == 1


def test_a_correction_does_not_undo_a_colleagues(site, world):
    round_id = world.open_round()
    world.submit(round_id, "002")
    url, lab = f"/lab/slides/{world.slide_id(round_id, '002')}/results", site.client(world.labs["002"])
    review = lab.post(url, data=fields_of(lab.get(url)) | grid({"A1": "N"}) | {"step": "review"})
    world.submit(round_id, "002", RIGHT | {"A2": "U"}, protocol={"lot": "L2"})

    again = lab.post(url, data=fields_of(review) | {"step": "send"})
    assert "ER lot – L2" in words(again)
    assert len(world.all(Submission)) == 2
    lab.send(url, **fields_of(again) | {"step": "send"})
    newest = world.one(Submission, version=3)
    assert [call.raw for call in world.all(StoredCall, submission_id=newest.id)][:3] == ["N", "U", "P"]


def test_two_people_type_one_grid_and_back_works(site, world, chromium):
    round_id = world.open_round()
    url = f"/lab/slides/{world.slide_id(round_id, '002')}/results"
    colleague = world.add_user("colleague", "lab", "002")

    def enter(page, core, text):
        with page.expect_response("**/draft"):
            page.fill(f"[name='1:core:{core}']", text)

    with (
        site.browser_page(chromium, world.labs["002"]) as ours,
        site.browser_page(chromium, colleague) as theirs,
    ):
        ours.goto(url)
        theirs.goto(url)
        enter(ours, "A1", "90")
        enter(theirs, "B1", "0")
        theirs.get_by_text("now show their entries: A1").wait_for()

        # What this browser could not save does not go over what was saved since.
        ours.route("**/draft", lambda route: route.abort())
        ours.fill("[name='1:core:C1']", "5")
        ours.fill("[name='1:core:C2']", "6")
        ours.get_by_text("cannot be reached").wait_for()
        enter(theirs, "C1", "70")
        ours.unroute("**/draft")
        with ours.expect_response("**/draft"):
            ours.reload()
        ours.get_by_text("You had: C1 “5”").wait_for()
        filled = {core: text for core, text in world.one(Draft).entries.items() if text}
        assert filled == {"A1": "90", "B1": "0", "C1": "70", "C2": "6"}

        ours.click("#review")
        ours.get_by_role("button", name="Send").dblclick()
        ours.get_by_text("Receipt 1").first.wait_for()
        ours.go_back()
        assert ours.input_value("[name='1:core:C1']") == "70"

        enter(ours, "A1", "10")
        ours.on("dialog", lambda dialog: dialog.accept())
        ours.click("#discard")
        ours.get_by_text("The draft was discarded.").wait_for()
        assert (ours.input_value("[name='1:core:A1']"), world.all(Draft)) == ("90", [])

        world.pass_deadline(round_id)
        enter(ours, "A1", "20")
        ours.get_by_text("Not saved. The deadline has passed").wait_for()
        ours.context.clear_cookies()
        enter(ours, "A1", "30")
        ours.get_by_text("your session has ended").wait_for()
    assert len(world.all(Submission)) == 1
