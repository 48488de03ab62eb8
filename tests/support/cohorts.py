"""A small synthetic cohort, and shortcuts for the cohort service."""

import io
from unittest.mock import patch

from monitor.program.cohorts import cohort_files, cohort_reports, cohorts, seals
from monitor.program.tables.cohorts import CohortReport
from monitor.sheets.source import Upload
from monitor.studies.calibration.synthetic import simulate_cohort

PATIENTS = simulate_cohort(160, seed=4)
SOUTH = int((PATIENTS.hospital == "South").sum())
IDENTIFYING = [
    *("mrn", "medical_record_number", "nhs_number", "Hospital No.", "ssn", "National ID"),
    *("Name", "patient_name", "first_name", "last_name", "full_name", "surname", "Forename", "Initials"),
    *("Patient's name", "Name of patient", "Name (last, first)", "Surname, first name"),
    *("date_of_birth", "birth_date", "dob", "D.O.B. (dd/mm/yyyy)", "Patient DOB"),
    *("address", "Address line 1", "Postcode", "Postal code", "ZIP code", "Home address"),
    *("phone", "telephone", "Mobile number", "email", "E-mail address"),
    *("Postcode at diagnosis", "Surname and forename", "DOB dd/mm/yyyy", "Name.1", "MRN [local]", "GP email"),
]


def attached(patients=PATIENTS):
    """A file for a test client to post."""
    return io.BytesIO(patients.to_csv(index=False).encode()), "cohort.csv"


def checked(patients):
    return cohort_files.check(Upload("cohort.csv", patients.to_csv(index=False).encode()))


def upload(world, patients=PATIENTS, name="Trial"):
    return world.do(cohorts.create, world.coordinator, name, checked(patients)).id


def add_version(world, cohort_id, patients):
    return world.do(cohorts.add_version, world.coordinator, cohort_id, checked(patients))


def seal_south(world, cohort_id):
    return seals.seal(
        world.service, world.coordinator, cohort_id, seals.SealRule(column="hospital", value="south")
    )


def request(world, cohort_id, held_out=False, **options):
    return world.do(
        cohort_reports.request, world.coordinator, cohort_id, "calibration", options, held_out=held_out
    )


def settle(world):
    """Run the worker, but draw no charts: they take most of a small report's time."""
    with patch.multiple(
        "monitor.studies.calibration.report.document", calibration_chart=repr, subgroup_chart=repr
    ):
        world.settle()


def build(world, cohort_id, held_out=False, **options):
    """The report's row once the worker is through."""
    report_id = request(world, cohort_id, held_out, **options).id
    settle(world)
    return world.one(CohortReport, id=report_id)


def result_of(world, report):
    with world.read() as session:
        return session.get(CohortReport, report.id).result
