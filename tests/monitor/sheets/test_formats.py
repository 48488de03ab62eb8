import contextlib
import datetime as dt
import io
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.intake.results import read_results
from monitor.sheets.formats import read_sheets
from monitor.sheets.source import UPLOAD_LIMITS, Pasted, Upload
from monitor.sheets.table import read_table
from tests.support.tables import SAVES, delimited, ods, problems, xls, xlsx

ROWS = [["round", "lab", "case", "result"], [1, "007", "a", "pos"], [1, "008", "a", "neg"]]


def cells(source, limits=UPLOAD_LIMITS):
    (sheet,) = read_sheets(source, limits)
    return [sheet.row(row) for row in range(len(sheet.cells))]


def rezipped(upload, part, change):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(upload.content)) as old, zipfile.ZipFile(saved, "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == part else old.read(name))
    return Upload(upload.name, saved.getvalue())


def saved_by_openpyxl(book):
    saved = io.BytesIO()
    book.save(saved)
    return Upload("results.xlsx", saved.getvalue())


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_number_says_what_the_spreadsheet_shows(save):
    row = [
        (0.9, "0%"),
        (0.005, "0.0%"),
        (1, "0%"),
        (90, '0"%"'),
        (7, "000"),
        0.9,
        (dt.date(2024, 1, 10), "d-mmm"),
    ]
    assert cells(save([row])) == [["90%", "0.5%", "100%", "90", "007", "0.9", "2024-01-10"]]


def test_an_ods_percentage_says_what_it_shows():
    percent = rezipped(ods([["a", 0.9]]), "content.xml", lambda xml: xml.replace(b'"float"', b'"percentage"'))
    assert cells(percent) == [["a", "90%"]]


def test_errors_and_formulas_without_a_value_do_not_read_as_blank():
    book = openpyxl.Workbook()
    book.active.append(["#DIV/0!", "=1+1", "=1/2"])
    book.active["C1"].number_format = "0%"
    assert cells(saved_by_openpyxl(book)) == [["#DIV/0!", "#UNCALCULATED", "#UNCALCULATED"]]


def test_a_merged_cell_applies_to_its_rows_and_hidden_sheets_are_left_out():
    book = openpyxl.Workbook()
    book.active.append(["ER", "A1"])
    book.active.append(["", "A2"])
    book.active.merge_cells("A1:A2")
    book.create_sheet("Old").append(["PR"])
    book["Old"].sheet_state = "hidden"
    assert cells(saved_by_openpyxl(book)) == [["ER", "A1"], ["ER", "A2"]]


def test_the_content_tells_the_format_whatever_the_name():
    assert cells(replace(xlsx([["a", "b"]]), name="results.csv")) == [["a", "b"]]
    assert cells(replace(delimited([["a", "b"]], "\t"), name="results.xls")) == [["a", "b"]]


@pytest.mark.parametrize("name", ["Hôpital Sainte-Thérèse", "Łódź", "Київ", "東京", "酱树惊兰酱树惊兰", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_in_any_script_survive(name, encoding):
    assert cells(delimited([["lab", "n"], [name, 1]], encoding=encoding))[1] == [name, "1"]


WESTERN = ["Hôpital Sainte-Thérèse", "Zürich", "São Paulo", "1–10", "Québec", "St Mary’s", "“weak”", "37 °C"]
WESTERN += ["García", "Río", "Coruña", "Bogotá", "León", "Cancún", "Ávila", "Tromsø", "Genève", "Malmö"]


@pytest.mark.parametrize("padding", ["1", "12"])  # An even length could be UTF-16.
def test_names_survive_excels_western_code_page(padding):
    names = [*WESTERN, "l’hôpital", "Sacré-Cœur", "créée", "Straße", "± 5", "we’ll", "Ventana®", "n°3", "À"]
    rows = [[name, padding] for name in names]
    assert cells(delimited(rows, encoding="cp1252")) == rows


@pytest.mark.parametrize(
    "typed",
    [
        "4 µm|97ºC|pos±weak|40×|½h|Ø 2 mm|5‰|2 mm²|50\xa0%|BOND™III|EnVision™flex|CONFIRM®anti-ER",
        "weak–moderate|negative–equivocal|weak—repeat|faint— repeat|†see note|…and|ER•PR|rec’d|Nat’l|o’clock",
        "Seán Ó Súilleabháin|Ospidéal na hÉireann|Tír na nÓg|O‘Brien|un’altra|quest’anno|com’è|È positivo",  # noqa: RUF001
        "aujourd’hui|l’os|cœlioscopie|Kœnig|SaintÉloi|‹faible›|‚schwach‘|Boole’schen|GRÖßE",  # noqa: RUF001
        "¿Positivo?|¡Cuidado!|MªJosé|NºLab|Conceição|É fraco|dolçs",
        "Þórður|Ísafjörður|Alþingi|Dagný|Örebro|RegionÖstergötland|Ö|Tšekki|Košice|Žilina",
    ],
)
def test_what_people_type_on_windows_is_not_taken_for_garbled(typed):
    rows = [[text, "1"] for text in typed.split("|")]
    assert cells(delimited(rows, encoding="cp1252")) == cells(delimited(rows))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("mac_roman", [*WESTERN, "≤1%", "≥1%", "50\xa0%"]),
        ("cp1250", ["Łódź", "Białystok"]),
        ("cp1251", ["Москва"]),
        ("cp1254", ["Beşiktaş"]),
        ("cp932", ["東京"]),
    ],
)
def test_another_code_page_is_refused_with_its_row_and_the_remedy(encoding, names):
    for name in names:
        file = delimited([["lab", "n"], ["Leeds", 1], [name, 2]], encoding=encoding)
        (problem,) = problems(read_sheets, file, UPLOAD_LIMITS)
        assert problem.startswith("row 3: "), name
        assert '"CSV UTF-8"' in problem


@pytest.mark.parametrize(("start", "row"), [("utf-8-sig", 3), ("utf-8", 2)])
def test_rows_added_in_another_encoding_are_refused(start, row):
    content = "lab,n\nQuébec,1\n".encode(start) + "Zürich,2\n".encode("cp1252")
    (problem,) = problems(read_sheets, Upload("labs.csv", content), UPLOAD_LIMITS)
    assert problem.startswith(f"row {row}: ")
    assert "encoding" in problem


def test_a_stored_file_is_read_as_when_it_was_accepted():
    stored = Upload("cohort.csv", "id,n\nZürich 1,2\n".encode("mac_roman"), accepted=True)
    assert cells(stored)[1] == ["ZŸrich 1", "2"]


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (lambda: Upload("big.csv", b"a,b\n" * 1_500_000), "5 MB"),
        (lambda: Pasted("a,b\n" * 30_000), "20,000 rows"),
        (lambda: Pasted("a,b\n1,2\n" + "," * 5_000), "2,000 columns"),
        (lambda: rezipped(xlsx(ROWS), "xl/sharedStrings.xml", lambda xml: xml + b" " * 21_000_000), "20 MB"),
        (
            lambda: rezipped(
                xlsx(ROWS), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b'"D3"', b'"XFD1048576"')
            ),
            "20,000 rows",
        ),
        (
            lambda: rezipped(
                ods(ROWS),
                "content.xml",
                lambda xml: xml.replace(
                    b"<table:table-row>", b'<table:table-row table:number-rows-repeated="900000">'
                ),
            ),
            "20,000 rows",
        ),
    ],
)
def test_input_past_a_limit_is_refused_with_the_limit(source, limit):
    assert f"limit of {limit}" in problems(read_sheets, source(), UPLOAD_LIMITS)[0]


@pytest.mark.parametrize(
    "content", [b"", b" \n\n", b"%PDF-1.7\n", b"PK\x03\x04junk", b"\xd0\xcf\x11\xe0junk", b"\x00" * 99]
)
def test_what_is_no_table_is_said_to_be_none(content):
    (problem,) = problems(read_table, Upload("results.csv", content))
    assert "empty" in problem or "Save it" in problem


def read_or_refuse(content):
    for read in (read_results, read_table):
        with contextlib.suppress(InputError):
            assert read(Upload("file", content), limits=UPLOAD_LIMITS) is not None


@settings(max_examples=60)
@given(st.binary(max_size=200) | st.text('case,lab;result\t"\n\r 01P%ER', max_size=80).map(str.encode))
def test_arbitrary_bytes_give_a_result_or_a_clear_error(content):
    read_or_refuse(content)


SAMPLES = [SAVES[name](ROWS).content for name in ("csv", "excel-unicode-text", "xlsx", "xls", "ods")]


@settings(max_examples=60)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=4))
def test_a_damaged_file_gives_a_result_or_a_clear_error(sample, damage):
    content = bytearray(sample)
    for place, byte in damage:
        content[int(place * len(content))] = byte
    read_or_refuse(bytes(content))
