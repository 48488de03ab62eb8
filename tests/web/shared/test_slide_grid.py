import csv
import io

from monitor.program.rounds import defaults, slides
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.rounds import Core, Slide
from monitor.program.tables.submissions import Draft, StoredCall, Submission
from tests.support.site import fields_of, soup, words
from tests.support.world import CORES, RIGHT, UNDER


def grid(entries):
    return {f"1:core:{core}": text for core, text in entries.items()}


def review_and_send(client, url, changes=None, **first):
    review = client.post(url, data=first)
    assert review.status_code == 200, words(review)
    return client.send(url, **fields_of(review) | {"step": "send"} | (changes or {}))


def test_a_lab_reviews_then_sends_and_gets_a_receipt(site, world):
    url, lab = (
        f"/lab/slides/{world.slide_id(world.open_round(), '002')}/results",
        site.client(world.labs["002"]),
    )
    review = lab.post(url, data=grid(RIGHT | {"A1": "5", "A2": ""}) | {"step": "review"})
    assert "Low positive, 5%" in words(review)
    assert "1 of 30 cores are blank" in words(review)
    assert world.all(Submission) == []
    for _ in range(2):  # a double click
        receipt = lab.send(url, **fields_of(review) | {"step": "send", "1:clone": "SP1"})
    assert f"Receipt {world.one(Submission).id}" in words(receipt)
    assert world.one(Submission).protocol == {"clone": "SP1"}


def test_a_malformed_grid_names_each_core_stores_nothing_and_keeps_the_text(site, world):
    url = f"/lab/slides/{world.slide_id(world.open_round(), '002')}/results"
    typed = grid(RIGHT | {"A1": "<10%", "B2": "maybe"})
    page = site.client(world.labs["002"]).post(url, data=typed | {"step": "send"})
    assert page.status_code == 422
    assert "core A1" in words(page)
    assert [one["name"] for one in soup(page).select("[aria-invalid]")] == ["1:core:A1", "1:core:B2"]
    assert typed.items() <= fields_of(page).items()
    assert world.all(Submission) == []


def test_what_was_typed_survives_the_deadline_passing(site, world):
    round_id = world.open_round()
    world.pass_deadline(round_id)
    url = f"/lab/slides/{world.slide_id(round_id, '002')}/results"
    page = site.client(world.labs["002"]).post(url, data=grid(UNDER) | {"step": "send"})
    assert "The deadline has passed" in words(page)
    assert grid(UNDER).items() <= fields_of(page).items()


def test_the_filled_template_sends_every_marker(site, world):
    round_id, lab = world.open_round(markers=("ER", "PR")), site.client(world.labs["002"])
    rows = list(
        csv.DictReader(io.StringIO(lab.get(f"/lab/rounds/{round_id}/template.csv").data.decode("utf-8-sig")))
    )
    filled = "Round;Lab;Marker;Core;Result\n" + "".join(
        f"{row['Round']};{row['Lab']};{row['Marker']};{row['Core']};{UNDER[row['Core']]}\n" for row in rows
    )
    upload = (io.BytesIO(filled.encode("utf-16")), "ours.csv")
    review_and_send(lab, f"/lab/rounds/{round_id}/upload", step="file", file=upload)
    assert (len(world.all(Submission)), len(world.all(StoredCall, level=1))) == (2, 24)


def test_a_malformed_file_names_its_rows_and_keeps_the_paste(site, world):
    pasted = "core,result\nA1,P\nA1,N\nZ9,P\nA3,perhaps"
    page = site.client(world.labs["002"]).post(
        f"/lab/rounds/{world.open_round()}/upload", data={"step": "file", "pasted": pasted}
    )
    assert all(f"row {row}" in words(page) for row in (3, 4, 5))
    assert soup(page).textarea.text.strip() == pasted
    assert world.all(Submission) == []


def test_staff_enter_the_reference_and_late_results_through_the_same_grid(site, world):
    round_id, staff = world.open_round(reference=None), site.client(world.coordinator)
    review_and_send(
        staff, f"/staff/results/{world.challenge(round_id).id}/reference", step="review", **grid(RIGHT)
    )
    assert len(world.all(Core, reference_level=1)) == 20
    world.close(round_id)
    url = f"/staff/slides/{world.slide_id(round_id, '002')}/results"
    page = review_and_send(staff, url, {"reason": "Came by post"}, step="review", **grid(RIGHT))
    assert "marked late" in words(page)


def test_an_assessor_reads_blind_and_turns_the_alert_into_a_reading_error(site, world):
    round_id = world.closed_round(wrong={"002": UNDER})
    slide = world.one(Slide, id=world.slide_id(round_id, "002"))
    assessor = site.client(world.assessor)
    assert slide.blind_code not in assessor.get("/reads").text
    world.do(slides.record_shipping, world.coordinator, slide.id, slides.Shipping(returned_on=now().date()))
    listing = assessor.get("/reads")
    url = soup(listing).find("a", string=slide.blind_code)["href"]
    blank = assessor.get(url)
    assert "002" not in words(listing) + words(blank)
    assert not any(fields_of(blank)[name] for name in grid(RIGHT))
    review_and_send(assessor, url, step="review", **grid(RIGHT))
    world.settle()
    assert world.one(Alert, standing="current").title == "Lab 002 is misreading ER"
    assert "reading" in words(
        site.client(world.coordinator).get(f"/staff/alerts/{world.one(Alert, standing='current').id}")
    )


def test_the_review_of_a_file_says_which_marker_it_was_taken_for(site, world):
    url = f"/lab/rounds/{world.open_round(markers=('ER', 'PR'))}/upload"
    review = site.client(world.labs["002"]).post(url, data={"step": "file", "pasted": "Core,PR\nA1,90%"})
    assert "There are no ER results here, so only PR will be sent" in words(review)


def test_a_lab_with_more_time_is_shown_its_own_deadline_and_the_way_in(site, world):
    round_id, lab = world.closed_round(wrong={"002": None}), site.client(world.labs["002"])
    assert "Send results" not in words(lab.get("/lab/rounds"))
    until = now().replace(year=2090, month=7, day=1)
    world.do(slides.extend, world.coordinator, world.slide_id(round_id, "002"), until, "Its slide was lost")
    assert "ER: 1 Jul 2090" in words(lab.get("/lab/rounds"))
    assert "Send results" in words(lab.get("/lab/rounds"))


def cell_values(page):
    return page.eval_on_selector_all("input[data-row]", "cells => cells.map(cell => cell.value)")


def paste(page, text):
    page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            document.activeElement.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }""",
        text,
    )


def test_the_grid_takes_keys_and_pastes_and_keeps_a_draft_through_a_dropped_connection(site, world, chromium):
    url = f"/lab/slides/{world.slide_id(world.open_round(), '002')}/results"
    with site.browser_page(chromium, world.labs["002"]) as page:
        page.goto(url)
        page.route("**/draft", lambda route: route.abort())
        page.keyboard.type("pnp\nneg\n90\nu")
        page.keyboard.press("ArrowDown")
        paste(page, "1\t2\n3\t4\n")
        typed = cell_values(page)
        assert typed[:7] == ["P", "N", "P", "Neg", "90", "U", ""]
        assert typed[15:17] + typed[25:27] == ["1", "2", "3", "4"]
        page.get_by_text("This browser keeps what you typed").wait_for()
        page.unroute("**/draft")
        page.reload()
        page.get_by_text("Draft saved").wait_for()
        assert cell_values(page) == typed
        assert world.one(Draft).entries == dict(zip(CORES, typed, strict=True))
        paste(page, "Core\tResult\n" + "".join(f"{core}\t{call}\n" for core, call in UNDER.items()))
        page.get_by_role("button", name="Send").click()
        page.get_by_role("heading", name="Receipt").wait_for()
    assert (len(world.all(StoredCall, level=1)), world.all(Draft)) == (12, [])


def test_a_word_typed_in_full_stays_in_its_own_core(site, world, chromium):
    round_id = world.open_round(markers=("ER", "HER2"), reference=None)
    with site.browser_page(chromium, world.labs["002"]) as page:
        page.goto(f"/lab/slides/{world.slide_id(round_id, '002')}/results")
        page.keyboard.type("unsat\nuninterpretable\nunpuneg\n")
        assert cell_values(page)[:8] == ["Unsat", "Uninterpretable", "U", "N", "P", "U", "Neg", ""]
        page.goto(f"/lab/slides/{world.slide_id(round_id, '002', 'HER2')}/results")
        page.keyboard.type("unsat\nu2+\nno tumour\n")
        assert cell_values(page)[:5] == ["Unsat", "U", "2+", "no tumour", ""]


def test_on_a_phone_the_way_to_send_results_is_on_screen(site, world, chromium):
    world.open_round(markers=("ER", "PR"))
    with site.browser_page(chromium, world.labs["002"], viewport={"width": 375, "height": 700}) as page:
        page.goto("/lab/rounds")
        button = page.get_by_role("link", name="Send results").bounding_box()
        tops = {link.bounding_box()["y"] for link in page.locator(".masthead nav a").all()}
    assert button["x"] + button["width"] <= 375
    assert len(tops) == 1


def test_a_long_name_does_not_wrap_the_masthead(site, world, chromium):
    staff = world.add_user("Synthetic-Coordinator-With-A-Long-Name", "coordinator")
    with site.browser_page(chromium, staff, viewport={"width": 1100, "height": 700}) as page:
        page.goto("/staff/rounds")
        masthead, brand = (page.locator(one).bounding_box() for one in (".masthead", ".brand"))
        way_out = page.get_by_role("button", name="Sign out").bounding_box()
    assert masthead["height"] < 1.2 * brand["height"]
    assert way_out["x"] + way_out["width"] <= 1100


def test_the_keys_of_a_repair_protein_are_its_own(site, world, chromium):
    with world.write() as tx:
        defaults.take_preset(tx, world.coordinator, "MLH1")
    slide_id = world.slide_id(world.open_round(markers=["MLH1"], reference=None), "002", "MLH1")
    with site.browser_page(chromium, world.labs["002"]) as page:
        page.goto(f"/lab/slides/{slide_id}/results")
        page.keyboard.type("rllost\nintact\nuninterpretable\n")
        page.click("#review")
        understood = page.locator(".call").all_inner_texts()
    assert understood[:5] == ["Retained", "Lost", "Lost", "Retained", "Uninterpretable"]


def test_uploaded_entries_are_shown_whole_when_the_lab_goes_back_to_change_one(site, world, chromium):
    round_id = world.open_round()
    table = "Core,Result,Percent,Intensity\nA1,positive,50.0,\nA2,positive,100.0,weak\nA3,negative,0,\n"
    with site.browser_page(chromium, world.labs["002"], viewport={"width": 1100, "height": 700}) as page:
        page.goto(f"/lab/rounds/{round_id}/upload")
        page.fill("#pasted", table)
        page.click("#read-file")
        page.get_by_role("button", name="Change something").click()
        page.wait_for_function("() => document.querySelector('[data-count]')?.textContent")
        cells = page.locator("input[data-row]")
        assert cells.first.input_value() == "positive; 50.0%"
        assert cells.evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth).length") == 0


def choose(page, *meanings):
    """The form that reads the sheet again, with these choices for its columns."""
    form = soup(page).select_one("[name=kept]").find_parent("form")
    hidden = {one["name"]: one.get("value", "") for one in form.select("input[type=hidden]")}
    return hidden | {form.select_one("select")["name"]: list(meanings), "step": "reread"}


def test_a_lab_says_once_what_its_columns_hold(site, world):
    round_id = world.open_round(markers=("ER", "PR"))
    table = "Stanze;Zellen;Alter;Charge\nA1;90;61;L7\nA2;0;58;L7"

    def upload(code, marker):
        url = f"/lab/slides/{world.slide_id(round_id, code, marker)}/results"
        file = (io.BytesIO(table.encode()), "ours.csv")
        return url, site.client(world.labs[code]).post(url, data={"step": "file", "file": file})

    url, asked = upload("002", "ER")
    assert "could hold the results: Zellen, Alter" in words(asked)
    review_and_send(site.client(world.labs["002"]), url, **choose(asked, "", "percent:marker:ER", "", "lot"))
    assert world.one(Submission).protocol == {"lot": "L7"}
    assert sorted(call.raw for call in world.all(StoredCall)) == ["0%", "90%"]
    assert "Positive, 90%" in words(upload("002", "PR")[1])
    assert upload("003", "ER")[1].status_code == 422


def test_a_paste_adds_to_what_was_typed_and_a_second_reading_undoes_the_first(site, world):
    url = f"/lab/slides/{world.slide_id(world.open_round(), '002')}/results"
    lab = site.client(world.labs["002"])
    pasted = "Core\tResult\tOther\nA2\t80\t\nA3\t70\t5\nA4\tlots\t0"
    refused = lab.post(url, data=grid({"A1": "90"}) | {"step": "file", "pasted": pasted})
    assert [mark.text for mark in soup(refused).select("mark")] == ["lots"]
    review = lab.post(url, data=grid({"A1": "90"}) | {"step": "file", "pasted": pasted.replace("lots", "9")})
    assert grid({"A1": "90", "A2": "80", "A4": "9"}).items() <= fields_of(review).items()
    again = lab.post(url, data=choose(review, "", "unused", "percent"))
    assert grid({"A1": "90", "A2": "", "A3": "5%"}).items() <= fields_of(again).items()


def test_a_cleared_protocol_stays_cleared(site, world):
    url = f"/lab/slides/{world.slide_id(world.open_round(), '002')}/results"
    lab = site.client(world.labs["002"])
    for lot in ("L1", ""):
        review_and_send(lab, url, {"1:lot": lot}, step="review", **grid(RIGHT))
    assert fields_of(lab.get(url)).get("1:lot", "") == ""
