"""Every route that changes something, with a stale version and with a repeat.

A new route fails here until it has a row. tests/support/changes.py says what a row can hold.
"""

import datetime as dt

import pyotp
import pytest
from sqlalchemy import delete, update

from monitor.intake.panel import AGREED
from monitor.program.accounts import credentials, first_run, people
from monitor.program.cohorts import marker_links
from monitor.program.core import work
from monitor.program.corrective import directors, signing, writing
from monitor.program.imports import imports
from monitor.program.panels import repeats
from monitor.program.rounds import slides, splits, standing
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.imports import Import, ImportState
from monitor.program.tables.operations import Work
from monitor.program.tables.people import Role, User
from monitor.program.tables.post import ColleagueInvitation
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, Slide, SplitChoice
from monitor.program.tables.scan_uploads import ScanUpload
from monitor.reports.corrective.statement import Statement
from monitor.studies.prognosis.synthetic import synthetic_cohort
from tests.support.accounts import OTHER_PASSWORD, PASSWORD, quick_hashing, sign_in, with_password  # noqa: F401
from tests.support.changes import PLANTED, File, Row, Stage, problems_in, soup
from tests.support.corrective import COMPLETE
from tests.support.publishing import publish, rule
from tests.support.scan_files import cut_slide, photograph
from tests.support.site import words
from tests.support.world import CODES, CORES, RIGHT, UNDER
from web.changes.declare import basis_of

CHANGING = {"POST", "PUT", "PATCH", "DELETE"}
TODAY = now().date().isoformat()
LATER = f"{now() + dt.timedelta(days=90):%Y-%m-%d}T12:00"
TOTP_SECRET = "A" * 32
PATIENTS = File(synthetic_cohort(40).to_csv(index=False))
PATIENT = {"age": 60, "er": "negative", "grade": "G3", "nodes": "positive"}
PAST_ROUND = File("round,lab,marker,core,result\n2019,001,ER,A1,P\n2019,002,ER,A1,P\n")
RESULTS = File("core,ER\n" + "".join(f"{core},{call}\n" for core, call in RIGHT.items()))
GRID = {f"1:core:{core}": call for core, call in RIGHT.items()}
REVIEW = GRID | {"step": "review"}
SEND = {"step": "send"}
REASON = {"reason": "Agreed at the meeting"}
WORDS = {"words": "Seen on the control slide"}
NEW_PASSWORD = {"password": OTHER_PASSWORD, "repeat": OTHER_PASSWORD}
CURRENT = {"current": PASSWORD}
NEVER_SHOWN = {*NEW_PASSWORD, *CURRENT}
SCANS = "/rounds/{round_id}/scans"
SCANNER = {"scanner": "Another scanner"}
SCAN = File(photograph(), "reference ER.jpg")
CUT_SLIDE = SCANNER | {
    "name": "reference ER",
    "geometry": lambda _: cut_slide(1)[0],
    "pictures": File(photograph(), "core.jpg"),
}
LABS_COUNTS = "/staff/rates/labs/{lab_id}"
COUNTS = File("lab,period,marker,tested,positive\n002,2020,ER,400,340\n")
TYPED_COUNTS = {"marker_1": "totals", "marker_1:totals:0:tested": "90", "marker_1:totals:0:positive": "80"}
ER_COUNTS = {"marker": "ER", "counts": [{"tested": 90, "positive": 80}]}
BUTTONS = {"step", "confirm"}

ADDS = "It only adds. A second of the same name is refused by the use case, or does no harm."
COMPUTES = "It works out an answer from what was sent."
SESSION = "It only starts or ends the sender's own session."
MERGES = "A draft merges by core."
NEWEST_SCAN = "The newest scan of a piece of glass stands."
OF_ONE_SCAN = "It names a scan by its id, which a replacement does not have."
PREVIEWED = "Its preview carries the versions of the periods in the file."
SWITCH = "It sets one switch, and says which way."
GONE = (404, "What it was about is gone.")


@pytest.fixture(scope="module")
def stage(furnished_once, tmp_path_factory):
    """Beside the furnished site's rounds: a draft, and a closed round in which the labs split over PR."""
    site = furnished_once.copy_in(tmp_path_factory.mktemp("changes"))
    world = site.world
    closed_id = world.open_round("3", markers=["PR"], reference=None)
    weak = RIGHT | dict.fromkeys(CORES[:12], "N")
    world.submit_all(closed_id, dict.fromkeys(CODES[:3], weak), marker="PR")
    world.close(closed_id)
    draft_id = world.draft_round("4")
    names = site.arguments | {
        "published_id": site.published_id,
        "closed_id": closed_id,
        "split_id": world.challenge(closed_id, "PR").id,
        "published_alert_id": world.one(Alert, lab_id=world.lab_ids["003"], marker_id=1).id,
        "draft_id": draft_id,
        "panel_round_id": site.panels["open"]["round_id"],
        "marked_id": site.panels["open"]["slide_id"],
        "not_back_id": world.slide_id(site.panels["open"]["round_id"], "005", "CK7"),
        "repeated_id": site.panels["earlier"]["slide_id"],
        "draft_challenge_id": world.challenge(draft_id).id,
        "unsent_id": world.slide_id(site.arguments["round_id"], "006"),
        "unappealed_id": world.slide_id(site.published_id, "003"),
    }
    cast = {
        "coordinator": (world.coordinator, world.administrator),
        "administrator": (world.administrator, world.add_user("deputy", Role.ADMINISTRATOR)),
        "decider": (world.administrator, world.add_user("second", Role.COORDINATOR)),
        "assessor": (world.assessor, world.assessor),  # no colleague can change their work
        "lab": (world.labs["002"], world.add_user("colleague", Role.LAB, "002")),
        "lab 003": (world.labs["003"], world.add_user("neighbour", Role.LAB, "003")),
        "self": (world.labs["002"], world.labs["002"]),  # in another browser
    }
    return Stage(site, names, cast)


def refused_scan(stage):
    challenge_id = stage.world.challenge(stage.names["round_id"]).id
    with stage.world.write() as tx:
        tx.add(
            ScanUpload(challenge_id=challenge_id, on_repeat=False, scanner="A", size=1, refusal="Damaged.")
        )


def token_on_scans_page(stage):
    return soup(stage.shown).select_one("[name=csrf_token]")["value"]


def has_password(stage):
    with_password(stage.world, stage.world.labs["002"])


def has_two_step(stage):
    has_password(stage)
    with stage.world.write() as tx:
        tx.get_one(User, stage.names["user_id"]).totp_secret = TOTP_SECRET


def signed_in_elsewhere(stage):
    stage.site.client(stage.world.labs["002"])


def awaits_code(stage):
    has_two_step(stage)
    client = stage.site.client()
    sign_in(client, "lab002@example.org")
    stage.cookie = client.get_cookie("session").value


def code_now(_stage):
    return pyotp.TOTP(TOTP_SECRET).now()


def code_offered(stage):
    return pyotp.TOTP(soup(stage.shown).main.code.text.replace(" ", "")).now()


def no_administrator(stage):
    with stage.world.write() as tx:
        for administrator in stage.cast["administrator"]:
            tx.get_one(User, administrator.id).role = Role.COORDINATOR
        tx.flush()
        return {"token": first_run.setup_link(tx).rpartition("/")[2]}


def invited(stage):
    with stage.world.write() as tx:
        tx.execute(update(ColleagueInvitation).values(digest=credentials.digest("mailed")))


def fewer_labs_standing(stage):
    stage.world.do(standing.set_markers, stage.world.coordinator, {stage.names["lab_id"]: [1]})


def deactivated(stage):
    stage.world.do(people.set_active, stage.world.coordinator, stage.names["user_id"], False)


def excused(stage):
    stage.world.do(slides.excuse, stage.world.coordinator, stage.names["unsent_id"], "Flooded")


def extended(stage):
    until = now() + dt.timedelta(days=90)
    stage.world.do(slides.extend, stage.world.coordinator, stage.names["slide_id"], until, "Flooded")


def no_repeat(stage):
    stage.world.do(repeats.call_off, stage.world.coordinator, stage.names["repeated_id"], "Lost")


def verdict_on_record(stage):
    with stage.world.write() as tx:
        tx.get_one(Slide, stage.names["unappealed_id"]).issued_verdict = "satisfactory"


def new_alert(stage):
    with stage.world.write() as tx:
        tx.get_one(Alert, stage.names["alert_id"]).state = "new"


def imported(stage):
    stage.world.do(imports.confirm, stage.world.coordinator, stage.names["import_id"])
    stage.world.settle()


def stuck_import(stage):
    """As 0.1.0 could leave one: unfinished, with a round that was amended meanwhile."""
    imported(stage)
    publish(stage.world, stage.world.one(Round, imported=True).id, "Reissued")
    with stage.world.write() as tx:
        tx.execute(update(Import).values(state=ImportState.IMPORTING))


def failed_work(stage):
    with stage.world.write() as tx:
        work.request(tx, work.REFIT, 1)
        tx.execute(update(Work).values(error="It broke"))


def no_ki67(stage):
    with stage.world.write() as tx:
        tx.execute(delete(ProgramMarker).filter_by(name="Ki-67"))


def own_table(stage):
    changed = stage.prepare(DIFFERENCES).send()
    assert changed.status_code == 302


def unlinked(stage):
    stage.world.do(marker_links.unlink, stage.world.coordinator, 1)


def camps_seen(stage):
    with stage.world.read() as session:
        challenge = session.get_one(Challenge, stage.names["split_id"])
        return splits.camps(session, stage.world.coordinator, challenge).version


def split_ruled(stage):
    decision = splits.SplitDecision(SplitChoice.MORE, "A weak lot", camps_seen(stage))
    stage.world.do(splits.rule, stage.world.coordinator, stage.names["split_id"], decision)
    stage.world.settle()


def marks_in_dispute(stage):
    challenge_id = stage.site.panels["open"]["challenge_id"]
    slide = stage.world.one(Slide, challenge_id=challenge_id, lab_id=stage.world.lab_ids["003"])
    return {"marked_id": challenge_id, "disputed": slide.blind_code}


def core_voided(stage):
    rule(stage.world, stage.names["published_id"], "A1")
    stage.world.settle()


def filled_in(stage):
    stage.world.do(writing.change, stage.world.labs["002"], 1, COMPLETE)


def has_director(stage):
    filled_in(stage)
    stage.world.do(directors.mark, stage.world.coordinator, stage.names["lab_id"], "colleague@example.org")


def signed_off(stage):
    filled_in(stage)
    stage.world.do(signing.sign, stage.world.labs["002"], 1, signing.PaperSignature("A", now().date()))


def own_record(stage):
    stage.world.do(writing.open_own, stage.world.labs["002"], 1, Statement(problem="Pale", origin="rates"))


OWN_RECORD = "/lab/corrective-actions/1"
RECORD = "/labs/{lab_id}/corrective-actions/1"
OPENING = {"problem": "Pale controls", "origin": "elsewhere"}
ALERT = "/staff/alerts/{alert_id}"
PERSON = "/staff/people/{user_id}"
ROUND = "/staff/rounds/{round_id}"
DRAFT = "/staff/rounds/{draft_id}"
SLIDE = "/staff/slides/{slide_id}"
IMPORT = "/staff/history/{import_id}"
COHORT = "/staff/cohorts/{cohort_id}"
MODEL = "/staff/cohorts/reports/{cohort_report_id}"
READ = "/reads/{challenge_id}/{blind_code}"
MARKS = "/marking/{marked_id}"
DISPUTE = "/reconciling/{marked_id}/{disputed}"
OWN_GRID = "/lab/slides/{slide_id}/results"
MARKER = "/staff/markers/1"
LISTS = "/staff/protocol-lists"
DIFFERENCES = Row("markers.edit_differences", f"{MARKER}/differences", {"cell_0_1": "tolerated"}, page=MARKER)
REPEAT = "/slides/{repeated_id}/repeat"
API_DRAFT = "/api/v1/rounds/{draft_id}"
API_COHORT = "/api/v1/cohorts/{cohort_id}"
API_MODEL = "/api/v1/cohort-reports/{cohort_report_id}"

# fmt: off
ROWS = [
    # Accounts
    Row("account.index", "/account", {"name": "A New Name"}, "self"),
    Row("account.password", "/account/password", CURRENT | NEW_PASSWORD, "self", given=has_password,
        no_version="It asks for the current password, which an older page would get wrong."),
    Row("account.two_step", "/account/two-step", CURRENT | {"code": code_offered}, "self", given=has_password,
        rival_gets=(302, "Turning it on ends the other sessions."), not_kept="A code lasts half a minute."),
    Row("account.two_step", "/account/two-step", CURRENT, "self", given=has_two_step),
    Row("account.new_recovery_codes", "/account/recovery-codes", CURRENT, "self", given=has_two_step,
        no_version="It replaces only the sender's own codes, whichever they are, and says so."),
    Row("account.sign_out_others", "/account/sign-out-others", who="self", page="/account",
        given=signed_in_elsewhere, no_version="It has to end sessions that began after the page, too."),
    Row("account.new_token", "/account/tokens", CURRENT | {"name": "LIS"}, "self", given=has_password,
        no_version=ADDS),
    Row("account.revoke_token", "/account/tokens/{token_id}/revoke", who="self", page="/account",
        no_version="A token never changes, and cannot be brought back."),
    Row("passwords.forgotten", "/forgotten-password", {"email": "lab002@example.org"}, None,
        no_version="It cancels no earlier link.", stores_nothing="This site has no mail server.",
        acts_again="Asking again is how one gets another mail. It is throttled."),
    Row("passwords.choose", "/password/{token}", NEW_PASSWORD, None, no_version="The link works once."),
    Row("passwords.setup", "/setup/{token}", NEW_PASSWORD | {"name": "First", "email": "first@example.org"},
        None, given=no_administrator, no_version="The link works once."),
    Row("sign_in.form", "/sign-in", {"email": "lab002@example.org", "password": PASSWORD}, None,
        given=has_password, no_version=SESSION, acts_again=SESSION),
    Row("sign_in.code", "/sign-in/code", {"code": code_now}, None, given=awaits_code,
        no_version=SESSION, acts_again="A code must never let anyone in twice."),
    Row("sign_in.leave", "/sign-out", page="/account", no_version=SESSION),
    Row("people.invite", "/staff/people/new", {"name": "New", "email": "n@example.org", "role": "assessor"},
        "administrator", no_version=ADDS),
    Row("people.edit", PERSON, {"name": "A New Name"}),
    Row("people.send_link", f"{PERSON}/link", page=PERSON),
    Row("people.set_active", f"{PERSON}/deactivate", page=PERSON),
    Row("people.set_active", f"{PERSON}/reactivate", page=PERSON, given=deactivated),
    Row("people.clear_totp", f"{PERSON}/two-step-off", page=PERSON, given=has_two_step),

    # Labs and assessors
    Row("lab_actions.answer", "/lab/actions/1", {"answer": "We changed the lot"}, "lab"),
    Row("lab_profile.form", "/lab/profile", {"marker_1": "300"}, "lab"),
    Row("lab_results.appeal", "/lab/results/appeal/{unappealed_id}", {"grounds": "A1 was folded"}, "lab 003"),
    Row("lab_rounds.upload", "/lab/rounds/{round_id}/upload", {"file": RESULTS, "step": "file"}, "lab",
        then=SEND | {"1:lot": "L9"}),
    Row("lab_rounds.enter", OWN_GRID, REVIEW, "lab", then=SEND),
    Row("lab_rounds.save_draft", "/lab/slides/{slide_id}/draft", GRID, "lab", page=OWN_GRID,
        no_version=MERGES),
    Row("lab_rounds.replacement", "/lab/slides/{slide_id}/replacement", REASON, "lab"),
    Row("reads.enter", READ, REVIEW, "assessor", then=SEND),
    Row("reads.save_draft", f"{READ}/draft", GRID, "assessor", page=READ, no_version=MERGES),
    Row("marking.mark", f"{MARKS}/{{disputed}}", {"mark": "3", "comment": "A little pale"}, "assessor",
        given=marks_in_dispute),
    Row("marking.make_final", f"{MARKS}/final", who="assessor", page=MARKS, given=marks_in_dispute),
    Row("reconciling.agree", DISPUTE, {"score": "3", "comment": "A little pale"}, given=marks_in_dispute),
    Row("panel_marks.edit_phrases", "/staff/marking/phrases", {"phrases": "A little pale"}),
    Row("api_marks.put_mark", f"/api/v1{MARKS}/{{disputed}}", {"value": 3}, "assessor",
        given=marks_in_dispute),
    Row("api_marks.make_marks_final", f"/api/v1{MARKS}/final", who="assessor", given=marks_in_dispute),
    Row("api_marks.agree_grade", f"/api/v1{DISPUTE}", {"score": 3}, given=marks_in_dispute),

    # The program
    Row("manage.settings", "/staff/manage/settings", {"pass_mark": "92.5"}),
    Row("labs.add", "/staff/labs/new", {"code": "050"}, no_version=ADDS),
    Row("labs.add_many", "/staff/labs/list", {"pasted": "code,email\n050,a@example.org"}, no_version=ADDS),
    Row("labs.edit", "/staff/labs/{lab_id}/edit", {"name": "A New Name"}),
    Row("labs.caseload", "/staff/labs/{lab_id}/caseload", {"marker_1": "300"}),
    Row("markers.take_preset", "/staff/markers/ready-made?name=Ki-67", page="/staff/markers", given=no_ki67),
    Row("markers.add", "/staff/markers/new", {"name": "AR", "cutoffs": "10"}, no_version=ADDS),
    Row("markers.add_for_panel", "/staff/markers/new-for-panel", {"name": "TTF-1"}, no_version=ADDS),
    Row("schemes.edit", "/staff/manage/schemes/agreed", {"assessors": "3"}),
    Row("markers.edit", MARKER, {"cutoffs": "5"}),
    DIFFERENCES,
    Row("protocol_lists.add_common", f"{LISTS}/common", page=LISTS, no_version=ADDS),
    Row("protocol_lists.show", f"{LISTS}/vendor", {"name": "A New Vendor"}, no_version=ADDS),
    Row("protocol_lists.edit", LISTS + "/names/{name_id}", {"spellings": "The old stainer"}),
    Row("markers.reset_differences", f"{MARKER}/usual-differences", page=MARKER, given=own_table),
    Row("status.retry", "/staff/status/retry", page="/staff/status", given=failed_work,
        no_version="It asks again for whatever has failed by then."),

    # The post room
    Row("colleagues.invite", "/lab/invitations/new", {"email": "n@example.org"}, "lab", no_version=ADDS),
    Row("colleagues.withdraw", "/invitations/{invitation_key}/withdraw", who="lab", page="/lab/profile",
        no_version="An invitation never changes, and cannot be brought back."),
    Row("colleagues.join", "/join/mailed", NEW_PASSWORD | {"name": "New"}, None, given=invited,
        no_version="The link works once."),
    Row("lab_profile.address", "/lab/profile/address", {"lines": "1 Main St"}, "lab"),
    Row("labs.address", "/staff/labs/{lab_id}/address", {"lines": "1 Main St"}),
    Row("post.return_address", "/staff/manage/return-address", {"lines": "1 Main St"}),
    Row("standing.of_lab", "/staff/labs/{lab_id}/standing-enrolment", {"markers": ["1"]}),
    Row("standing.of_all", "/staff/labs/standing-enrolment", {"marker_1": ["1"]}),
    Row("standing.from_round", "/staff/labs/standing-enrolment/from-round", no_version=ADDS),
    Row("standing.apply", f"{DRAFT}/standing-enrolment", given=fewer_labs_standing),
    Row("api_post.put_address", "/api/v1/labs/{lab_id}/address", {"lines": ["1 Main St"]}),
    Row("api_post.put_lab_standing", "/api/v1/labs/{lab_id}/standing-enrolment", {"markers": ["ER"]}),
    Row("api_post.change_standing", "/api/v1/standing-enrolment", {"labs": {"001": ["ER"]}}),
    Row("api_post.apply_standing", f"{API_DRAFT}/standing-enrolment", {"only_add": False},
        given=fewer_labs_standing),

    # Counts
    Row("lab_counts.send", "/lab/rates/send/{label}", TYPED_COUNTS, "lab"),
    Row("lab_counts.versions", "/lab/rates/sent/1/{label}", REASON, "lab"),
    Row("lab_counts.upload", "/lab/rates/upload", {"file": COUNTS}, "lab", then={}, no_version=PREVIEWED),
    Row("lab_counts.set_reminders", "/lab/rates/reminders/1?wanted=no", who="lab", page="/lab/rates/sent",
        no_version=SWITCH),
    Row("counts.overview", "/staff/rates/sent", {"marker_1": "3"}),
    Row("counts.send", LABS_COUNTS + "/send/{label}", TYPED_COUNTS | REASON),
    Row("counts.versions", LABS_COUNTS + "/sent/1/{label}", REASON),
    Row("counts.upload", f"{LABS_COUNTS}/upload", {"file": COUNTS}, then=REASON, no_version=PREVIEWED),
    Row("counts.upload_many", "/staff/rates/upload", {"file": COUNTS}, then=REASON, no_version=PREVIEWED),
    Row("counts.set_reminders", f"{LABS_COUNTS}/reminders/1?wanted=no", page=f"{LABS_COUNTS}/sent",
        no_version=SWITCH),
    Row("api_counts.send_counts", "/api/v1/counts", {"tallies": [ER_COUNTS | {"period": "2020"}]}, "lab",
        no_version="It takes many periods. To correct one safely, PUT it."),
    Row("api_counts.put_period", "/api/v1/labs/{lab_id}/counts/{label}", {"markers": [ER_COUNTS]}, "lab"),
    Row("api_counts.withdraw_counts", "/api/v1/labs/{lab_id}/counts/{label}/withdrawal", {"marker": "ER"},
        "lab"),
    Row("api_counts.set_reminders", "/api/v1/labs/{lab_id}/count-reminders",
        {"marker": "ER", "wanted": False}, "lab", no_version=SWITCH),
    Row("api_counts.ask_for_counts", "/api/v1/markers/1/count-request", {"months": 3}, no_version=SWITCH),

    # Rounds
    Row("rounds.new", "/staff/rounds/new", {"name": "9", "markers": ["1"], "deadline": LATER},
        no_version=ADDS),
    Row("rounds.edit", f"{DRAFT}/edit", {"pass_mark": "92.5"}),
    Row("rounds.edit", f"{ROUND}/edit", {"instructions": "Stain within a week"}),
    Row("rounds.advance", f"{DRAFT}/open"),
    Row("rounds.advance", f"{ROUND}/close"),
    Row("rounds.advance", f"{DRAFT}/delete", rival_gets=GONE),
    Row("rounds.reopen", "/staff/rounds/{closed_id}/reopen", {"deadline": LATER}),
    Row("rounds.cancel", f"{ROUND}/cancel", REASON),
    Row("arrays.array_map", f"{DRAFT}/array", {"rows": "2", "columns": "5"}),
    Row("arrays.reference", "/staff/results/{draft_challenge_id}/reference", REVIEW | {"1:core:A1": "N"},
        then=SEND),
    Row("slides.enrol", f"{DRAFT}/enrolment", {"{draft_challenge_id}": ["1", "2"]}),
    Row("slides.dispatch", f"{ROUND}/dispatch", {"day": TODAY}),
    Row("returns.record", f"{ROUND}/returns", {"slide": ["{unsent_id}"], "day": TODAY},
        no_version="Several people book slides in at once. One that is in already is refused by name."),
    Row("slides.show", SLIDE, {"section": "7"}),
    Row("slides.decide", "/staff/slides/{unsent_id}/excuse", REASON),
    Row("slides.decide", "/staff/slides/{unsent_id}/reinstate", REASON, given=excused),
    Row("slides.decide", f"{SLIDE}/end-extension", REASON, given=extended),
    Row("slides.decide", "/staff/slides/{unappealed_id}/lift-verdict", REASON, given=verdict_on_record),
    Row("slides.extend", f"{SLIDE}/extension", REASON | {"until": LATER}),
    Row("slides.enter", f"{SLIDE}/results", REVIEW, then=SEND | REASON),
    Row("slides.withdraw", "/staff/submissions/{submission_id}/withdrawal", REASON),
    Row("answers.edit", "/staff/cores/{core_id}/answers", REASON | {"bands-0": "tolerated"}, then={}),
    Row("round_results.rule", "/staff/cores/{core_id}", REASON | {"ruling": "void"}, then={}),
    Row("round_results.split", "/staff/results/{split_id}/split", REASON | {"choice": "more"}, then={}),
    Row("publication.show", "/staff/rounds/{closed_id}/publication", given=split_ruled),
    Row("publication.show", "/staff/rounds/{published_id}/publication", REASON, given=core_voided),
    Row("examples.choose", "/staff/challenges/{challenge_id}/examples", {"core": "", "scan": "{scan_id}"}),
    Row("commentary.edit", "/staff/rounds/{round_id}/commentary", {"round": "A hard round"}),
    Row("commentary.edit_for_lab", "/staff/rounds/{round_id}/commentary/labs/{lab_id}",
        {"commentary": "Much better"}),
    Row("appeals.show", "/staff/appeals/{appeal_id}", {"outcome": "reject", "explanation": "It was weak"},
        "decider"),

    # Replacing and repeating a panel's slides
    Row("slides.decide", "/staff/slides/{marked_id}/replace", REASON),
    Row("api_slides.replace_returned", "/api/v1/slides/{marked_id}/replace", REASON),
    Row("api_slides.record_returns", "/api/v1/rounds/{panel_round_id}/returns",
        {"slide_ids": ["{not_back_id}"], "day": TODAY}, no_version="Several people book slides in at once."),
    Row("lab_repeats.show", f"/lab{REPEAT}", who="lab", given=no_repeat),
    Row("lab_repeats.protocol", f"/lab{REPEAT}/protocol", {"4:lot": "L9"}, "lab"),
    Row("repeat_slides.show", f"/staff{REPEAT}", {"returned_on": TODAY}),
    Row("repeat_slides.protocol", f"/staff{REPEAT}/protocol", {"4:lot": "L9"}),
    Row("repeat_slides.call_off", f"/staff{REPEAT}/call-off", REASON),
    Row("api_repeats.ask_for_repeat", f"/api/v1{REPEAT}", who="lab", given=no_repeat),
    Row("api_repeats.ship_repeat", f"/api/v1{REPEAT}/shipping", {"dispatched_on": TODAY}),
    Row("api_repeats.give_repeat_protocol", f"/api/v1{REPEAT}/protocol", {"protocol": {"lot": "L9"}}, "lab"),
    Row("api_repeats.call_off_repeat", f"/api/v1{REPEAT}/call-off", REASON),

    # Taking scans
    Row("scans.index", f"/staff{SCANS}", SCANNER | {"files": SCAN}, no_version=NEWEST_SCAN,
        acts_again="The same scan replaces itself."),
    Row("scans.check_names", f"/staff{SCANS}/names", SCANNER | {"csrf_token": token_on_scans_page},
        page=f"/staff{SCANS}", no_version=COMPUTES, stores_nothing=COMPUTES, acts_again=COMPUTES),
    Row("scans.correct_scanner", f"/staff{SCANS}/scanner", {"scan": ["{scan_id}"], "corrected": "Another"},
        page=f"/staff{SCANS}", no_version=OF_ONE_SCAN),
    Row("scans.dismiss", f"/staff{SCANS}/dismiss", page=f"/staff{SCANS}", given=refused_scan,
        no_version="It only clears notices, which the audit trail keeps."),
    Row("scans.delete", "/staff/scans/{scan_id}/delete", no_version=OF_ONE_SCAN),
    Row("api_scans.upload_scan", f"/api/v1{SCANS}", SCANNER | {"file": SCAN}, no_version=NEWEST_SCAN),
    Row("api_scans.read_names", f"/api/v1{SCANS}/names", {"names": ["reference ER"]},
        no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("api_scans.send_cut_slide", f"/api/v1{SCANS}/cores", CUT_SLIDE, no_version=NEWEST_SCAN),
    Row("api_scans.correct_scanner", "/api/v1/scans/{scan_id}/scanner", SCANNER, no_version=OF_ONE_SCAN),
    Row("api_scans.delete_scan", "/api/v1/scans/{scan_id}", no_version=OF_ONE_SCAN),

    # Naming cores
    Row("core_names.edit", "/staff/scans/{scan_id}/names", {"step": "confirm"}),
    Row("api_core_names.confirm_names", "/api/v1/scans/{scan_id}/names", {"names": {"{picture_key}": "A1"}}),

    # Alerts
    Row("alerts.follow_up", "/staff/alerts/new/{slide_id}", REASON,
        rival_may="A second reason is added to the same alert."),
    Row("alerts.acknowledge", f"{ALERT}/acknowledge", page=ALERT, given=new_alert),
    Row("alerts.assign", f"{ALERT}/assign", {"assignee": "2"}, page=ALERT,
        not_kept="Whom to assign it to is chosen again on the alert's page."),
    Row("alerts.act", f"{ALERT}/comment", WORDS, page=ALERT, rival_may="Comments only add."),
    *(Row("alerts.act", f"{ALERT}/{action}", WORDS) for action in ("warn", "answer", "resolve", "dismiss")),
    Row("alerts.act", "/staff/alerts/{published_alert_id}/request", WORDS),

    # Corrective actions
    Row("lab_corrective.new", "/lab/corrective-actions/new", OPENING | {"marker_id": "1"}, "lab",
        no_version=ADDS),
    Row("lab_corrective.edit", f"{OWN_RECORD}/edit", {"change": "A new lot"}, "lab"),
    Row("lab_corrective.sign", f"{OWN_RECORD}/sign-off", {"director": "The Director", "signed_on": TODAY},
        "lab", given=filled_in),
    Row("lab_corrective.pass_to_director", f"{OWN_RECORD}/pass-to-director", who="self", page=OWN_RECORD,
        given=has_director, rival_may="Asking again only sends another mail."),
    Row("lab_corrective.decide", "/lab/corrective-actions/2/close", WORDS, "lab", given=own_record),
    Row("lab_corrective.attach", f"{OWN_RECORD}/attachments", {"file": RESULTS}, "lab",
        rival_gets=(422, "Files only add, and the same one is refused by name.")),
    Row("lab_corrective.remove", f"{OWN_RECORD}/attachments/1/remove", who="lab",
        rival_gets=(422, "It has already been removed.")),
    Row("corrective.decide", f"/staff{RECORD}/accept", given=signed_off),
    Row("corrective.decide", f"/staff{RECORD}/due", {"due_on": LATER[:10]}),
    Row("corrective.erase", f"/staff{RECORD}/attachments/1/erase", rival_gets=GONE),
    Row("corrective.director", "/staff/labs/{lab_id}/director", {"director": "lab002@example.org"}),
    Row("api_corrective.open_corrective_action", "/api/v1/corrective-actions", OPENING | {"marker": "ER"},
        "lab", no_version=ADDS),
    Row("api_corrective.change_corrective_action", f"/api/v1{RECORD}", {"change": "A new lot"}, "lab"),
    Row("api_corrective.sign_off_corrective_action", f"/api/v1{RECORD}/sign-off",
        {"on_paper": {"director": "The Director", "signed_on": TODAY}}, "lab", given=filled_in),
    Row("api_corrective.decide_corrective_action", f"/api/v1{RECORD}/decisions", {"decision": "accept"},
        given=signed_off),
    Row("api_corrective.add_attachment", f"/api/v1{RECORD}/attachments", {"file": RESULTS}, "lab"),
    Row("api_corrective.remove_attachment", f"/api/v1{RECORD}/attachments/1", who="lab"),
    Row("api_corrective.mark_director", "/api/v1/labs/{lab_id}/director", {"email": "lab002@example.org"}),

    # Imports and studies
    Row("imports.index", "/staff/history", {"files": PAST_ROUND}, no_version=ADDS),
    Row("imports.preview", IMPORT, {"rounds-0-title": "The pilot"}),
    Row("imports.preview", IMPORT, {"confirm": ""}),
    Row("imports.discard", f"{IMPORT}/discard", page=IMPORT, rival_gets=GONE),
    Row("imports.keep", f"{IMPORT}/keep", page=IMPORT, given=stuck_import),
    Row("imports.undo", f"{IMPORT}/undo", given=imported),
    Row("claim_audits.index", "/staff/accuracy-audits", {"claimed": "79", "markers": "50", "models": "5"},
        no_version=ADDS),
    Row("cohorts.upload", "/staff/cohorts/new", {"name": "Second", "file": PATIENTS}, no_version=ADDS),
    Row("cohorts.add_version", f"{COHORT}/versions", {"file": PATIENTS}),
    Row("cohorts.seal", f"{COHORT}/seal", {"by": "share", "share": "20.5"}, then={},
        rival_gets=(302, "The cohort's page says that it has a seal.")),
    Row("cohorts.rename", f"{COHORT}/rename", {"name": "A New Name"}),
    Row("cohorts.delete", f"{COHORT}/delete", {"name": "Synthetic cohort with recurrences"}, "administrator",
        given=unlinked, rival_gets=GONE),
    Row("cohorts.erase", "/staff/cohorts/versions/{version_id}/erase", who="administrator"),
    Row("cohort_reports.map_columns", f"{COHORT}/reports/prognosis", rival_may="Reports only add."),
    Row("patient_impact.link", f"{MODEL}/impact?marker=1", {"horizon": "900"}),
    Row("patient_impact.unlink", "/staff/cohorts/impact/1/unlink", page="/staff/cohorts/impact/1",
        rival_gets=GONE),
    Row("predictions.patient", f"{MODEL}/predict",
        {f"factor_{number}": value for number, value in enumerate(PATIENT.values())} | {"at": "400"},
        no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("predictions.file", f"{MODEL}/predict/file", {"file": PATIENTS, "at": "400"},
        no_version=COMPUTES, stores_nothing=COMPUTES),

    # The API
    Row("api_settings.change_settings", "/api/v1/settings", {"rules": {"pass_mark": 0.8}}),
    Row("api_settings.change_scheme", "/api/v1/schemes/agreed", AGREED.model_dump() | {"assessors": 3}),
    Row("api_analyses.add_marker", "/api/v1/markers", {"name": "TTF-1"}, no_version=ADDS),
    Row("api_rounds.set_grading", f"{API_DRAFT}/grading", {"grading": {"ER": {"graded_on": "both"}}}),
    Row("api_labs.add_lab", "/api/v1/labs", {"code": "050"}, no_version=ADDS),
    Row("api_labs.change_lab", "/api/v1/labs/{lab_id}", {"name": "A New Name"}),
    Row("api_rounds.create_round", "/api/v1/rounds",
        {"name": "9", "markers": ["ER"], "deadline": f"{LATER}Z"}, no_version=ADDS),
    Row("api_rounds.delete_round", API_DRAFT, rival_gets=GONE),
    Row("api_rounds.reschedule", f"{API_DRAFT}/schedule", {"deadline": f"{LATER}Z"}),
    Row("api_rounds.set_array_map", f"{API_DRAFT}/array-map", {"cores": {"A1": "one", "A2": "two"}}),
    Row("api_rounds.set_reference", f"{API_DRAFT}/reference", {"marker": "ER", "entries": UNDER}),
    Row("api_rounds.enrol", f"{API_DRAFT}/enrolment", {"labs": {"ER": ["001"]}}),
    Row("api_rounds.open_round", f"{API_DRAFT}/open"),
    Row("api_rounds.close_round", "/api/v1/rounds/{round_id}/close"),
    Row("api_rounds.cancel_round", "/api/v1/rounds/{round_id}/cancel", REASON),
    Row("api_rounds.preview_reason", "/api/v1/rounds/{round_id}/reason-preview", REASON,
        no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("api_slides.extend", "/api/v1/slides/{slide_id}/extension", REASON | {"until": f"{LATER}Z"}),
    Row("api_slides.end_extension", "/api/v1/slides/{slide_id}/end-extension", REASON, given=extended),
    Row("api_slides.lift_verdict", "/api/v1/slides/{unappealed_id}/lift-verdict", REASON,
        given=verdict_on_record),
    Row("api_rounds.reopen_round", "/api/v1/rounds/{closed_id}/reopen", {"deadline": f"{LATER}Z"}),
    Row("api_submissions.submit", "/api/v1/slides/{slide_id}/submissions", {"entries": RIGHT}, "lab"),
    Row("api_submissions.submit_file", "/api/v1/rounds/{round_id}/submissions", {"file": RESULTS}, "lab"),
    Row("api_rulings.rule_on_split", "/api/v1/rounds/{closed_id}/split",
        REASON | {"marker": "PR", "choice": "more", "reviewed": camps_seen}),
    Row("api_rulings.set_answers", "/api/v1/rounds/{round_id}/answers",
        REASON | {"marker": "ER", "core": "A1", "answers": {"under 1%": "tolerated"}}),
    Row("api_publications.request_publication", "/api/v1/rounds/{published_id}/publications", REASON,
        given=core_voided),
    Row("api_examples.choose_example", "/api/v1/challenges/{challenge_id}/examples",
        {"scan_id": "{scan_id}"}),
    Row("api_commentary.put_commentary", "/api/v1/rounds/{round_id}/commentary",
        {"round": "A hard round", "homogeneity": ""}),
    Row("api_commentary.put_lab_commentary", "/api/v1/rounds/{round_id}/commentary/labs/{lab_id}",
        {"commentary": "Much better"}),
    Row("api_appeals.file_appeal", "/api/v1/rounds/{published_id}/appeals",
        {"marker": "ER", "grounds": "A1 was folded"}, "lab 003"),
    Row("api_appeals.decide_appeal", "/api/v1/appeals/{appeal_id}/decision",
        {"upheld": False, "explanation": "It was weak"}, "decider"),
    Row("api_alerts.act_on_alert", "/api/v1/alerts/{alert_id}/actions",
        {"action": "resolve", "text": "New lot"}),
    Row("api_alerts.raise_alert", "/api/v1/slides/{slide_id}/alerts", REASON,
        rival_may="A second reason is added to the same alert."),
    Row("api_analyses.plan", "/api/v1/plans", {"cores": 30}, no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("api_claim_audits.request_accuracy_audit", "/api/v1/accuracy-audits",
        {"claimed": 79, "markers": 50, "models": 5}, no_version=ADDS),
    Row("api_cohorts.upload_cohort", "/api/v1/cohorts", {"name": "Second", "file": PATIENTS},
        no_version=ADDS),
    Row("api_cohorts.rename_cohort", API_COHORT, {"name": "A New Name"}),
    Row("api_cohorts.delete_cohort", API_COHORT, who="administrator", given=unlinked, rival_gets=GONE),
    Row("api_cohorts.upload_version", f"{API_COHORT}/versions", {"file": PATIENTS}),
    Row("api_cohorts.seal_cohort", f"{API_COHORT}/seal", {"share": 0.2}),
    Row("api_cohorts.request_report", f"{API_COHORT}/reports",
        {"kind": "prognosis", "options": {"unit": "days"}}, rival_may="Reports only add."),
    Row("api_prognosis.predict", f"{API_MODEL}/predictions",
        {"patients": [{"factors": PATIENT, "recurrences": []}], "at": 400},
        no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("api_prognosis.predict_for_file", f"{API_MODEL}/predictions/file", {"file": PATIENTS, "at": 400},
        no_version=COMPUTES, stores_nothing=COMPUTES),
    Row("api_prognosis.put_link", "/api/v1/marker-links/1",
        {"report_id": "{cohort_report_id}", "column": "er", "horizon": 900}),
    Row("api_prognosis.delete_link", "/api/v1/marker-links/1"),
]
# fmt: on


def test_every_changing_route_has_a_row_and_one_without_a_version_says_why(stage):
    app = stage.site.app
    changing = {route.endpoint for route in app.url_map.iter_rules() if route.methods & CHANGING}
    assert changing == {row.endpoint for row in ROWS}
    with app.app_context():
        for row in ROWS:
            assert bool(row.no_version) == (basis_of(row.endpoint).subject is None), row.endpoint


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.endpoint}:{row.address.rpartition('/')[2]}")
def test_a_route_refuses_a_stale_version_and_acts_once(stage, row):
    stage.set_for(row)
    rival = None if row.no_version else stage.prepare(row, rival=True)
    ours = stage.prepare(row)
    method = ours.method if row.is_api else "POST"
    assert stage.site.app.url_map.bind("").match(ours.address.partition("?")[0], method)[0] == row.endpoint
    before = stage.contents()

    if rival:
        assert ours.version, "the form carries no version"
        assert_refused_as_stale(row, ours, ours.send_stale(), PLANTED)
        assert stage.changed_since(before) == []

    first = ours.send()
    assert first.status_code < 400, problems_in(first)
    assert row.stores_nothing or stage.changed_since(before)
    after = stage.contents()

    again = ours.send()
    if not row.acts_again:
        assert (again.status_code, again.location) == (first.status_code, first.location)
        assert again.get_json(silent=True) == first.get_json(silent=True)
        assert stage.changed_since(after) == []

    if rival:
        late = rival.send()
        if row.rival_may:
            assert late.status_code < 400, problems_in(late)
            return
        if row.rival_gets:
            assert late.status_code == row.rival_gets[0]
        else:
            assert_refused_as_stale(row, rival, late, {})
        assert stage.changed_since(after) == []


def assert_refused_as_stale(row, form, answer, facts):
    assert answer.status_code == (412 if row.is_api else 409), problems_in(answer)
    if row.is_api:
        assert "has changed" in answer.json["message"]
        return
    page = soup(answer)
    changes = {line.th.text: line.td.text for line in page.select("#stale tbody tr")}
    assert changes == facts if facts else changes
    assert PASSWORD not in answer.text
    fields = form.fields_in(answer, form.address)
    for name, typed in form.typed.items():
        if row.not_kept or name in NEVER_SHOWN | BUTTONS or isinstance(typed, File):
            continue
        if fields:
            assert fields[name] == typed
        elif " " in typed:  # the page has no such form any more, and gives back the sentences
            assert typed in words(answer)
