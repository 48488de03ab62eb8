"""What is kept of an uploaded file, and what is kept of a deleted cohort."""

import io

import numpy as np
import openpyxl
import pytest

from monitor.errors import Conflict, Forbidden, InputError, NotFound
from monitor.program.cohorts import cohort_files, cohort_reports, cohorts
from monitor.program.tables.cohorts import CohortReport, CohortVersion, Seal
from monitor.sheets.source import Pasted, Upload
from monitor.sheets.table import SeveralSheets, read_table
from monitor.sheets.table_copy import as_csv
from monitor.studies.cohort.identifying import identifies
from tests.support.cohorts import (
    IDENTIFYING,
    PATIENTS,
    SOUTH,
    add_version,
    build,
    checked,
    request,
    seal_south,
    settle,
    upload,
)

TABLE = [["patient_id", "age", None, "er"], ["P1", 61, "Okafor", "positive"], ["P2", 48.5, None, "negative"]]
KEY = [["patient_id", "Surname", "Date of birth"], ["P1", "Okafor", "1950-02-03"]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    book.properties.creator = "Okafor"
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return Upload("cohort.xlsx", content.getvalue())


def test_only_the_chosen_table_is_stored_and_its_cells_keep_their_addresses(world):
    file = workbook(Data=[["Clinic of Dr Okafor"], [], *TABLE, [], ["Typed up by Okafor"]], Key=KEY)
    with pytest.raises(SeveralSheets, match='sheet="Data"'):
        cohort_files.check(file)
    world.do(cohorts.create, world.coordinator, "Trial", cohort_files.check(file, sheet="data"))
    with world.read() as session:
        version = session.get(CohortVersion, 1)
        stored = version.content.decode("utf-8-sig").replace('"', "").split()
        assert cohort_files.whole(version).table.where(1, "er") == "row 5, column er (D5)"
    assert stored == [",,,", ",,,", "patient_id,age,,er", "P1,61,,positive", "P2,48.5,,negative"]


def test_a_copy_reads_as_the_table_did():
    rng = np.random.default_rng(0)
    awkward = ["1.134", "870", "a;b", "x,y", 'say "no"', "é", "1,5", "", "p|q", "NA", "'=1"]
    for separator in ",;\t" * 5:
        rows = [["id", "a", "b"], *([f"P{n}", *rng.choice(awkward, 2)] for n in range(6))]
        text = "\n".join(separator.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
        table = read_table(Pasted(text))
        copy = read_table(Upload("copy", as_csv(table)))
        assert (copy.names, copy.sheet.separator) == (["id", "a", "b"], separator)
        for name in copy.names:
            assert copy.text(name, blank_ok=True).tolist() == table.text(name, blank_ok=True).tolist()


def test_the_header_is_found_under_rows_that_describe_the_columns():
    text = (
        "#Patient Identifier\tAge at diagnosis\n#STRING\tNUMBER\nPATIENT_ID\tAGE\nA\t50\nB\t[Not Available]\n"
    )
    file = cohort_files.check(Upload("clinical.txt", text.encode()))
    assert (file.table.names, file.ids.tolist()) == (["PATIENT_ID", "AGE"], ["A", "B"])


def test_headers_that_identify_people_are_told_from_those_that_do_not():
    harmless = ["NAME1", "sample name", "Gene name", "Name (gene)", "NHS", "ZIP4", "TEL", "MRN1", "hospital"]
    harmless += ["age", "year_of_birth", "file name", "Hospital name", "patient_id", "initial_stage"]
    harmless += ["dobutamine", "mRNA", "MRN complex", "birth_weight"]
    assert [header for header in (*IDENTIFYING, *harmless) if identifies(header)] == IDENTIFYING
    with pytest.raises(InputError, match="has Name, Postcode"):
        checked(PATIENTS.assign(Name="A", Postcode="B"))


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,age,er\nP1,50,pos\nP2,60,neg\n\npatient_id,Surname,DOB\nP1,Okafor,1950-01-01\n",
        "patient_id,v1,v2\nid,Patient name,er\nP1,Okafor,pos\n",
    ],
    ids=["a second table", "a second row of headers"],
)
def test_identifying_headers_are_found_below_the_first_row_too(text):
    with pytest.raises(InputError, match="another table"):
        cohort_files.check(Upload("cohort.csv", text.encode()))
    assert len(checked(PATIENTS.assign(contact="phone", gene="MRN")).ids) == len(PATIENTS)


def test_a_workbook_that_the_first_release_stored_whole_still_opens():
    file = workbook(Key=KEY, Data=[["code", "Name"], ["P1", "x"], ["P2", "y"]])
    version = CohortVersion(file_name=file.name, content=file.content, sheet="Data", id_column="code")
    assert cohort_files.whole(version).ids.tolist() == ["P1", "P2"]


def test_a_new_version_takes_the_last_sheet_and_id_column_if_it_has_them():
    last = CohortVersion(sheet="Data", id_column="code")
    rows = [["id", "code"], [1, "A"]]
    assert cohort_files.check(workbook(Key=KEY, Data=rows), last=last).ids.tolist() == ["A"]
    assert cohort_files.check(workbook(Sheet1=TABLE), last=last).ids.tolist() == ["P1", "P2"]


def test_the_held_out_count_follows_the_latest_version(world):
    cohort = upload(world)
    seal_south(world, cohort)
    add_version(world, cohort, PATIENTS.drop(PATIENTS.index[PATIENTS.hospital == "South"][:7]))
    assert world.one(Seal).size == SOUTH - 7
    add_version(world, cohort, PATIENTS.assign(hospital="North"))
    assert world.one(Seal).size == SOUTH


def test_a_cohort_is_renamed_but_not_to_a_name_in_use(any_world):
    cohort = upload(any_world, PATIENTS[:5])
    upload(any_world, PATIENTS[:5], "Other")
    assert any_world.do(cohorts.rename, any_world.coordinator, cohort, " New  name ").name == "New name"
    with pytest.raises(Conflict, match="already a cohort named Other"):
        any_world.do(cohorts.rename, any_world.coordinator, cohort, "Other")


def test_deleting_a_cohort_removes_its_data_but_does_not_make_its_patients_fresh(world):
    cohort = upload(world)
    seal_south(world, cohort)
    report = build(world, cohort, held_out=True, predictor="cox", in_tool=["nodes"])
    assert report.independence[0]["label"] == "independent"
    request(world, cohort)
    with pytest.raises(Forbidden):
        world.do(cohorts.delete_cohort, world.coordinator, cohort)
    world.do(cohorts.delete_cohort, world.administrator, cohort)
    settle(world)
    with world.read() as session:
        assert cohorts.all_cohorts(session, world.coordinator) == []
        assert session.get(CohortVersion, 1).content is None
        for kept in (session.get(CohortReport, 1), session.get(CohortReport, 2)):
            assert (kept.result, kept.document, kept.workbook) == ({}, {}, b"")
        for get in (cohorts.get, cohort_reports.get):
            with pytest.raises(NotFound):
                get(session, world.coordinator, 1)
    again = upload(world, PATIENTS[::-1])
    seal_south(world, again)
    verdict = build(world, again, held_out=True, predictor="cox", in_tool=["size_mm"]).independence[0]
    assert verdict["label"] == "not_independent"
    assert "deleted" in verdict["reason"]
