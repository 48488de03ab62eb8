"""Headers of columns that would tell who a patient is."""

import re

import numpy as np
import pyarrow.compute as pc

from monitor.sheets.sheet import key
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import header_words

# These match the whole of a header's `key`, so the gene NAME1 and "sample name" are no match.
# A hospital's own numbers tell patients apart, so in a local file they can serve as ids. They also identify
# people, so the service stores no file that has one.
_NUMBER = "(no|nr|num|number)"
HOSPITAL_NUMBER = re.compile(f"mrn{_NUMBER}?|medicalrecord{_NUMBER}|(nhs|chi|hospital|chart){_NUMBER}|nhsid")
_WHOSE = "(patient|pt|pat|subject|participant|donor|person|mother|father|spouse|nextofkin)s?"
_NAME = (
    "((first|last|middle|given|family|maiden|full|christian|birth|sur|fore|f|l)?names?)+|initials"
    f"|nameof(the)?{_WHOSE}|name(first|last)+|nachname|vorname|nom|pr[eé]nom|nombre|apellidos?"
)
_PLACE = (
    "(home|street|postal|mailing|residential)?address(line)?[1-4]?|street(name)?|"
    "(home)?(post|postal|zip)code|zip|zip5|eircode|plz|postleitzahl"
)
_CONTACT = f"(home|work|mobile|cell|contact)?(tele)?phone{_NUMBER}?|(mobile|tel|fax|contact){_NUMBER}|mobile"
_BIRTH = "dateofbirth|birthdate|birthday|birthdt|dob|geburtsdatum"
_OFFICIAL = (
    f"ssn|socialsecurity{_NUMBER}?|nationalid{_NUMBER}?|"
    f"(nationalinsurance|insurance|passport|medicare|healthcard){_NUMBER}"
)
IDENTIFYING = re.compile(
    f"({_WHOSE})?({HOSPITAL_NUMBER.pattern}|{_NAME}|{_PLACE}|{_CONTACT}|email(address)?|{_BIRTH}|{_OFFICIAL})"
)
# These can mean nothing else, whatever stands beside them: "Postcode at diagnosis", "GP surname".
UNMISTAKABLE = re.compile(
    "surname|forename|(first|family|given|maiden|patients?)name|postcode|postalcode|zipcode|emailaddress|"
    "dateofbirth|birthdate|(nhs|phone|medicalrecord)number|socialsecurity"
)
UNMISTAKABLE_WORDS = {"dob", "ssn", "email"}
REMARK = re.compile(r"[(\[].*[)\]]")  # as in "DOB (dd/mm/yyyy)"
COPY_NUMBER = re.compile(r"[ ._]\d\d?$")  # as in "Name.1", from merging two files
LONGEST_HEADER = 100
# Fewer than above, since "phone", "nom" or "MRN" can be a value.
HEADER_AMONG_DATA = re.compile(f"({_WHOSE})?({UNMISTAKABLE.pattern}|(last|full)?name|dob|address)")
# "Name (gene)" and the like say whose name it is.
NOT_A_PERSON = re.compile("gene|sample|specimen|probe|marker|drug|hospital|centre|center|site", re.IGNORECASE)


def identifies(header: str) -> bool:
    header = header[:LONGEST_HEADER]
    remark = REMARK.search(header)
    if remark and not NOT_A_PERSON.search(remark[0]):
        header = header.replace(remark[0], "")
    if UNMISTAKABLE.search(key(header)) or not UNMISTAKABLE_WORDS.isdisjoint(header_words(header)):
        return True
    return bool(IDENTIFYING.fullmatch(key(COPY_NUMBER.sub("", header))))


def identifying_columns(table: SheetTable) -> list[str]:
    return [name for name in table.names if identifies(name)]


def identifying_cells(table: SheetTable) -> list[str]:
    """Such headers among the data: of a second table below the first, or in a header's second row."""
    rows, columns = table.extent()
    words = table.sheet.words
    # A table of markers has millions of different cells, and nearly all are numbers.
    wordy = pc.match_substring_regex(words, r"^\W*\pL[\pL\W_]{2}").to_numpy(zero_copy_only=False)
    cells = table.sheet.cells[np.ix_(rows[1:], columns)]
    texts = table.sheet.texts(np.unique(cells[wordy[cells]]))
    return [text for text in texts if HEADER_AMONG_DATA.fullmatch(key(REMARK.sub("", text[:LONGEST_HEADER])))]
