"""Headers of columns that would tell who a patient is."""

import re

from monitor.sheets.sheet import key
from monitor.sheets.table import SheetTable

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
REMARK = re.compile(r"\(.*\)")  # as in "DOB (dd/mm/yyyy)"
LONGEST_HEADER = 100
# "Name (gene)" and the like say whose name it is.
NOT_A_PERSON = re.compile("gene|sample|specimen|probe|marker|drug|hospital|centre|center|site", re.IGNORECASE)


def identifies(header: str) -> bool:
    header = header[:LONGEST_HEADER]
    remark = REMARK.search(header)
    if remark and not NOT_A_PERSON.search(remark[0]):
        header = header.replace(remark[0], "")
    return bool(IDENTIFYING.fullmatch(key(header)))


def identifying_columns(table: SheetTable) -> list[str]:
    return [name for name in table.names if identifies(name)]
