import io
import zipfile

import openpyxl

from monitor.intake.rates.tallies import Count
from monitor.program.rates import analyses
from monitor.program.tables.rates import TallyVersion
from monitor.sheets.source import Upload
from stainwatch import rates
from tests.support.rates import fill_with_counts, period_ago, send_tally, total
from tests.support.site import fields_of, soup, words
from tests.support.tokens import api


def posted_fields(page):
    return fields_of(page, "form[method=post]")


def stored(world):
    rows = world.all(TallyVersion, replaced_at=None)
    return {(row.marker_id, row.period.label): row.counts for row in rows if row.counts}


def upload(client, address, content, name="counts.csv"):
    return client.post(address, data={"file": (io.BytesIO(content), name)})


def test_the_form_starts_where_the_lab_left_off_and_keeps_what_was_typed(site, world):
    lab = site.client(world.labs["002"])
    send_tally(world, "002", period_ago(3), [Count("1", "", 10, 10)])
    page = lab.get("/lab/rates/send", follow_redirects=True)
    address, label = page.request.path, period_ago(2).label
    assert address.endswith(label)
    assert "Positive is 1% of tumour cells or more" in words(page)
    assert "2+ that is amplified" in words(page)
    fields = posted_fields(page)
    assert fields["marker_1"] == "grade"

    typed = {
        "marker_1:grade:1:tested": "40",
        "marker_1:grade:1:positive": "41",
        "marker_1:grade:2:tested": "20",
        "marker_1:grade:2:positive": "60%",
        "marker_2:age:0:tested": "5",  # but its totals are chosen
    }
    refused = lab.post(address, data=fields | typed)
    assert refused.status_code == 422
    assert typed.items() <= posted_fields(refused).items()
    marked = [one["name"] for one in soup(refused).select("[aria-invalid]")]
    assert marked == ["marker_1:grade:1:positive", "marker_1:grade:2:positive"]
    assert "more positives (41) than patients tested (40)" in words(refused)
    assert "There are numbers under “By age”" in words(refused)

    right = {
        "marker_1:grade:1:positive": "38",
        "marker_1:grade:2:positive": "12",
        "marker_2:age:0:tested": "",
    }
    saved = lab.send(address, **posted_fields(refused) | right)
    assert stored(world)[1, label] == [["2", "", 40, 38], ["3", "", 20, 12]]
    assert "50 of 60" in words(saved)

    quarter = lab.get("/lab/rates/send/2020-Q1")
    assert "replace" not in [one["name"] for one in soup(quarter).select("input[name]")]
    send_tally(world, "002", "2020-02")
    totals = {"marker_1": "totals", "marker_1:totals:0:tested": "1,200", "marker_1:totals:0:positive": "999"}
    assert "overlaps February 2020" in words(lab.send("/lab/rates/send/2020-Q1", **totals))
    lab.send("/lab/rates/send/2020-Q1", replace="y", **totals)
    assert stored(world)[1, "2020-Q1"] == [["", "", 1200, 999]]
    assert "has not ended" in words(lab.get(f"/lab/rates/send/{period_ago(0).label}"))


def test_a_form_left_open_takes_up_a_colleagues_counts_for_the_markers_that_it_did_not_touch(site, world):
    lab, address = site.client(world.labs["002"]), "/lab/rates/send/2025-01"
    send_tally(world, "002", "2025-01", total(50, 40))
    fields = posted_fields(lab.get(address))
    send_tally(world, "002", "2025-01", total(55, 44))
    send_tally(world, "002", "2025-01", total(55, 33), marker="PR")
    her2 = {"marker_3:totals:0:tested": "55", "marker_3:totals:0:positive": "6"}
    refused = lab.post(address, data=fields | her2)
    assert refused.status_code == 409
    assert "44 positive of 55 tested (version 2)" in words(refused)
    lab.send(address, **posted_fields(refused))
    assert [counts[0][3] for _, counts in sorted(stored(world).items())] == [44, 33, 6]


def test_a_filled_template_is_previewed_and_does_not_overwrite_a_later_correction(site, world):
    lab = site.client(world.labs["002"])
    send_tally(world, "002", period_ago(3), [Count("", "under 50", 10, 8)])
    workbook = openpyxl.load_workbook(io.BytesIO(lab.get("/lab/rates/template.xlsx").data))
    sheet = workbook.active
    assert sheet.max_row == 1 + 2 * 3  # two months are due, in three age bands
    for row in range(2, 8):
        sheet.cell(row, 5, 10 * row)
        sheet.cell(row, 6, 7 * row)
    sheet.append([period_ago(3).label, "ER", None, "<50", 10, 8, "Private remark"])
    sheet["G1"] = "notes"
    workbook.save(saved := io.BytesIO())

    preview = upload(lab, "/lab/rates/upload", saved.getvalue(), "counts.xlsx")
    assert "Changed 0 New 2 The same as before 1" in words(preview)
    assert len(stored(world)) == 1
    send_tally(world, "002", period_ago(1), total(77, 66))
    again = lab.post("/lab/rates/upload", data=posted_fields(preview))
    assert "changed after the preview" in words(again)
    assert "Changed 1 New 1" in words(again)
    assert stored(world)[1, period_ago(1).label] == [["", "", 77, 66]]
    assert "Saved: 1 period new and 1 period changed" in words(
        lab.send("/lab/rates/upload", **posted_fields(again))
    )
    by_age = [["", "", 70, 49], ["", "50 or over", 60, 42], ["", "under 50", 50, 35]]
    assert stored(world)[1, period_ago(1).label] == by_age

    # Whether another lab has that code does not show.
    header = b"lab,period,marker,tested,positive\n"
    others = [
        words(upload(lab, "/lab/rates/upload", header + code + b",2020,ER,9,8\n"))
        for code in (b"003", b"093")
    ]
    assert "is not this lab’s code" in others[0]
    assert others[0].replace("003", "093") == others[1]


def test_the_api_previews_stores_once_and_names_a_cause(site, world):
    lab, staff = api(site, world.labs["002"]), api(site, world.coordinator)
    counts = [{"grade": 3, "age": "<50", "tested": 20, "positive": 11}]
    tally = {"marker": "estrogen receptor", "period": "2025-Q1", "counts": counts}
    answers = [
        lab.post("/api/v1/counts", json={"tallies": [tally], "preview": n == 0}).json for n in range(3)
    ]
    assert [(one["effect"], one["version"]) for answer in answers for one in answer["changes"]] == [
        ("new", 1),
        ("new", 1),
        ("same", 1),
    ]
    month = {"tallies": [tally | {"lab": "2", "period": "2025-02"}], "reason": "Phoned in"}
    assert "overlaps January to March 2025" in staff.post("/api/v1/counts", json=month).json["message"]

    with_total = {"tallies": [tally | {"counts": [*counts, {"tested": 20, "positive": 11}]}]}
    assert "could be totals" in lab.post("/api/v1/counts", json=with_total).json["message"]

    address = f"/api/v1/labs/{world.lab_ids['002']}/counts"
    staff.post(f"{address}/2025-Q1/withdrawal", json={"marker": "ER", "reason": "Wrong year"})
    versions = lab.get(f"{address}/2025-Q1").json["versions"]
    assert [(one["reason"], one["counts"]) for one in versions] == [
        ("Wrong year", None),
        (None, [{"grade": "3", "age": "under 50", "tested": 20, "positive": 11}]),
    ]
    assert lab.get(address).json["awaited"][0]["overdue"][0] == "2025-Q1"
    assert api(site, world.insider).get(address).status_code == 403


def test_the_export_reads_to_the_same_flags_and_uploads_as_no_change(site, world):
    fill_with_counts(world, months=9)
    send_tally(world, "003", period_ago(10), total(80, 70))
    send_tally(world, "003", period_ago(11), [Count("", "", 20, 15), Count("2", "", 20, 15)])
    world.settle()
    staff = site.client(world.coordinator)
    exported = zipfile.ZipFile(io.BytesIO(staff.get("/staff/export.zip").data)).read("rates/counts.csv")
    with world.read() as session:
        flags = analyses.current(session, 1).flags
    from_file = rates(Upload("counts.csv", exported)).to_dict()["flags"]
    assert len(flags) > 0
    assert [(one["lab"], one["message"]) for one in from_file] == list(
        zip(flags["lab"], flags["message"], strict=True)
    )
    assert "Changed 0 New 0 The same as before 56" in words(upload(staff, "/staff/rates/upload", exported))
