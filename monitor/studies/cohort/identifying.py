"""Headers of columns that would tell who a patient is."""

from monitor.sheets.table import SheetTable

# A hospital's own numbers tell patients apart, so in a local file they can serve as ids. They also identify
# people, so the service stores no file that has one.
HOSPITAL_NUMBER = ("mrn", "medical_record_number", "nhs_number")
IDENTIFYING = (
    *HOSPITAL_NUMBER,
    *("patient_name", "first_name", "last_name", "full_name", "surname"),
    *("date_of_birth", "birth_date", "dob", "ssn", "address", "phone", "telephone", "email"),
)


def identifying_columns(table: SheetTable) -> list[str]:
    return list(filter(None, map(table.find, IDENTIFYING)))
