"""Every route against every role. A new route fails here until it is listed."""

from monitor.program.tables.people import Role
from tests.support.world import RIGHT

PUBLIC = """
    health.alive health.metrics health.ready openapi.spec passwords.choose passwords.forgotten
    passwords.setup sign_in.code sign_in.form sign_in.leave static
    colleagues.join
"""
SIGNED_IN = """
    account.index account.new_token account.password account.revoke_token account.two_step api_labs.me
    home.start repeats.show account.sign_out_others account.new_recovery_codes
"""
LABS = """
    lab_packs.download lab_packs.index
    lab_corrective.attach lab_corrective.attachment lab_corrective.decide lab_corrective.edit
    lab_corrective.new lab_corrective.pass_to_director lab_corrective.pdf lab_corrective.remove
    lab_corrective.show lab_corrective.sign api_corrective.open_corrective_action
    api_corrective.change_corrective_action api_corrective.sign_off_corrective_action
    api_corrective.add_attachment
    lab_counts.choose lab_counts.send lab_counts.sent lab_counts.set_reminders lab_counts.template
    lab_counts.upload lab_counts.versions
    lab_rates.index
    api_repeats.ask_for_repeat lab_repeats.protocol lab_repeats.show
    api_appeals.file_appeal api_publications.list_results lab_actions.answer lab_actions.index
    lab_profile.form lab_results.appeal lab_results.index lab_results.show lab_results.statistics
    lab_rounds.blank_template
    lab_rounds.enter lab_rounds.index lab_rounds.receipt lab_rounds.replacement lab_rounds.save_draft
    lab_rounds.show lab_rounds.upload
    colleagues.invite lab_profile.address
"""
LABS_AND_MANAGERS = """
    api_year.download_pack api_year.list_packs
    api_corrective.list_corrective_actions api_corrective.get_corrective_action api_corrective.get_director
    api_corrective.decide_corrective_action api_corrective.get_attachment api_corrective.remove_attachment
    api_counts.get_period api_counts.list_counts api_counts.put_period api_counts.send_counts
    api_counts.set_reminders api_counts.withdraw_counts
    api_repeats.give_repeat_protocol api_repeats.list_repeats
    api_appeals.list_appeals api_publications.download_lab_report api_publications.get_lab_report
    api_rounds.get_round api_rounds.list_rounds api_submissions.get_slide api_submissions.get_submission
    api_submissions.list_slides api_submissions.list_versions api_submissions.submit
    api_submissions.submit_file reports.file reports.show
    api_rates.get_lab_rates
    reports.picture api_publications.get_report_picture
    api_post.get_address api_post.put_address api_post.get_lab_standing colleagues.withdraw
"""
ASSESSORS = """
    reads.enter reads.index reads.save_draft
    marking.scan
    marking.index marking.show marking.mark marking.make_final api_marks.list_slides_to_mark
    api_marks.get_mark api_marks.put_mark api_marks.make_marks_final
"""
ASSESSORS_AND_MANAGERS = """
    reconciling.index reconciling.agree api_marks.list_marks api_marks.get_marks api_marks.agree_grade
    pictures.show
"""
ADMINISTRATORS = """
    api_cohorts.delete_cohort cohorts.delete cohorts.erase
"""
MANAGERS = """
    today.show year.latest_review year.show_review year.review_pdf year.review_json year.list_packs
    year.download_pack api_year.get_review api_year.download_review
    corrective.attachment corrective.decide corrective.director corrective.erase corrective.index
    corrective.pdf corrective.show api_corrective.mark_director
    alerts.acknowledge alerts.act alerts.assign alerts.inbox alerts.show api_alerts.act_on_alert
    api_alerts.list_watched alerts.follow_up returns.record rounds.reopen
    api_alerts.get_alert api_alerts.list_alerts api_analyses.list_accuracy api_analyses.list_markers
    api_analyses.list_results api_analyses.plan api_appeals.decide_appeal
    api_claim_audits.get_accuracy_audit api_claim_audits.request_accuracy_audit api_cohorts.download_report
    api_cohorts.get_cohort api_cohorts.get_report api_cohorts.list_cohorts api_cohorts.list_report_kinds
    api_cohorts.request_report api_cohorts.seal_cohort api_cohorts.upload_cohort api_cohorts.upload_version
    api_labs.add_lab api_labs.change_lab api_labs.get_lab api_labs.list_labs api_prognosis.delete_link
    api_prognosis.get_impact api_prognosis.list_links api_prognosis.predict api_prognosis.predict_for_file
    api_prognosis.put_link api_publications.export_results api_publications.list_publications
    api_publications.request_publication api_rounds.close_round api_rounds.create_round
    api_rounds.delete_round api_rounds.enrol api_rounds.get_array_map api_rounds.get_enrolment
    api_rounds.open_round api_rounds.reschedule api_rounds.set_array_map api_rounds.set_reference
    appeals.index appeals.show arrays.array_map arrays.reference claim_audits.index claim_audits.pdf
    claim_audits.show cohort_reports.file cohort_reports.map_columns cohort_reports.show cohorts.add_version
    api_cohorts.rename_cohort cohorts.rename
    cohorts.index cohorts.seal cohorts.show cohorts.upload exports.everything imports.discard imports.index
    imports.keep
    imports.preview imports.undo lab_history.show lab_history.statistics
    labs.add labs.add_many labs.caseload labs.edit labs.index
    manage.index manage.settings markers.add markers.edit markers.index
    markers.edit_differences markers.reset_differences markers.take_preset oversight.audit_trail
    oversight.outbox patient_impact.labs patient_impact.link patient_impact.unlink people.clear_totp
    people.edit people.index people.invite people.send_link people.set_active planning.form predictions.file
    predictions.patient publication.results publication.show round_results.rule round_results.show
    rounds.advance rounds.edit rounds.index rounds.new rounds.show slides.decide slides.dispatch
    slides.enrol slides.enter slides.extend slides.index slides.receipt slides.show slides.withdraw
    status.retry status.show
    rates.index rates.of_marker rates.of_lab
    api_rates.get_marker_rates api_rates.list_funnel api_rates.list_spells api_rates.list_rate_flags
    protocol_lists.add_common protocol_lists.edit protocol_lists.index protocol_lists.show
    rounds.cancel api_rounds.cancel_round api_rounds.preview_reason api_slides.list_extensions
    api_slides.extend api_slides.end_extension api_slides.lift_verdict
    api_rulings.get_split api_rulings.rule_on_split round_results.split
    panel_marks.show panel_marks.assessors panel_marks.edit_phrases
    answers.edit answers.index api_rulings.list_answers api_rulings.set_answers
    api_alerts.raise_alert api_rounds.reopen_round
    commentary.edit commentary.edit_for_lab commentary.draft commentary.draft_pdf
    api_commentary.get_commentary api_commentary.put_commentary api_commentary.get_lab_commentary
    api_commentary.put_lab_commentary api_commentary.get_draft api_commentary.download_draft
    commentary.draft_picture examples.choose api_examples.list_examples api_examples.choose_example
    api_settings.change_settings api_settings.get_settings
    api_analyses.add_marker api_analyses.list_panel_grades api_analyses.list_verdicts api_rounds.get_turnout
    api_rounds.set_grading api_settings.change_scheme api_settings.get_scheme markers.add_for_panel
    schemes.edit schemes.index api_slides.record_returns api_slides.replace_returned
    api_repeats.call_off_repeat api_repeats.ship_repeat
    api_post.put_lab_standing api_post.get_standing api_post.change_standing api_post.list_differences
    api_post.apply_standing api_post.print_for_round labs.address post.show post.pdf post.return_address
    standing.of_lab standing.of_all standing.from_round standing.apply
    counts.choose counts.overview counts.send counts.sent counts.set_reminders counts.template
    counts.template_for_many counts.upload counts.upload_many counts.versions api_counts.ask_for_counts
    core_names.edit api_core_names.get_names api_core_names.confirm_names
    api_scans.correct_scanner api_scans.delete_scan api_scans.list_scans api_scans.read_names
    gallery.show gallery.slide api_pictures.get_picture
    api_scans.send_cut_slide api_scans.upload_scan
    scans.check_names scans.correct_scanner scans.delete scans.dismiss scans.index
    repeat_slides.call_off repeat_slides.index repeat_slides.protocol repeat_slides.show
"""
MANAGING = {Role.ADMINISTRATOR, Role.COORDINATOR}
ADMITTED = {
    endpoint: roles
    for endpoints, roles in {
        PUBLIC: None,
        SIGNED_IN: set(Role),
        LABS: {Role.LAB},
        LABS_AND_MANAGERS: {Role.LAB, *MANAGING},
        ASSESSORS: {Role.ASSESSOR},
        ASSESSORS_AND_MANAGERS: {Role.ASSESSOR, *MANAGING},
        ADMINISTRATORS: {Role.ADMINISTRATOR},
        MANAGERS: MANAGING,
    }.items()
    for endpoint in endpoints.split()
}
# In an address, these name something that belongs to one lab.
OWNED = {
    "number",
    "slide_id",
    "submission_id",
    "report_id",
    "alert_id",
    "appeal_id",
    "token_id",
    "lab_id",
    "invitation_key",
    "user_id",
}
MULTIPART_FILE = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nOurs\r\n--b--\r\n'
SOUND_BODIES = {
    "api_counts.put_period": {
        "json": {"markers": [{"marker": "ER", "counts": [{"tested": 9, "positive": 8}]}]}
    },
    "api_counts.set_reminders": {"json": {"marker": "ER", "wanted": False}},
    "api_counts.withdraw_counts": {"json": {"marker": "ER"}},
    "api_post.put_address": {"json": {"lines": ["1 Main St"]}},
    "api_corrective.add_attachment": {
        "data": MULTIPART_FILE,
        "content_type": "multipart/form-data; boundary=b",
    },
    "api_corrective.change_corrective_action": {"json": {"change": "Ours"}},
    "api_corrective.decide_corrective_action": {"json": {"decision": "close", "text": "Ours"}},
    "api_corrective.sign_off_corrective_action": {"json": {}},
    "api_repeats.give_repeat_protocol": {"json": {"protocol": {"lot": "1"}}},
    "api_submissions.submit": {"json": {"entries": RIGHT}},
    "lab_actions.answer": {"data": {"answer": "Ours"}},
    "lab_rounds.replacement": {"data": {"reason": "Ours"}},
    "lab_results.appeal": {"data": {"grounds": "Ours"}},
}


def test_every_route_is_listed(furnished):
    assert set(furnished.app.view_functions) == set(ADMITTED)


def test_each_route_turns_away_strangers_and_the_roles_that_it_is_not_for(furnished):
    world = furnished.world
    for endpoint, method, address in furnished.routes():
        if (roles := ADMITTED[endpoint]) is None:
            continue
        stranger = furnished.ask(None, method, address)
        assert stranger.status_code == 401 or stranger.location.startswith("/sign-in"), address
        for actor in (world.administrator, world.coordinator, world.assessor, world.labs["002"]):
            if actor.role not in roles:
                assert furnished.ask(actor, method, address).status_code == 403, (actor.name, address)


def test_no_route_crashes_for_those_it_admits_even_on_an_empty_request(furnished):
    world = furnished.world
    cast = (world.administrator, world.insider, world.assessor, world.labs["002"])
    for endpoint, method, address in sorted(furnished.routes(), key=lambda route: route[1] != "GET"):
        for actor in cast:
            if endpoint != "sign_in.leave" and actor.role in (ADMITTED[endpoint] or Role):
                assert furnished.ask(actor, method, address).status_code < 500, (actor.name, address)


def test_no_lab_reaches_what_belongs_to_another(furnished):
    tried = 0
    for rule in furnished.app.url_map.iter_rules():
        if Role.LAB in (ADMITTED[rule.endpoint] or ()) and rule.arguments & OWNED:
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                for address in furnished.addresses(rule):
                    body = SOUND_BODIES.get(rule.endpoint, {}) if method != "GET" else {}
                    answer = furnished.ask(furnished.world.labs["003"], method, address, **body)
                    assert answer.status_code == 404, (method, address)
                    tried += 1
    assert tried > 20
