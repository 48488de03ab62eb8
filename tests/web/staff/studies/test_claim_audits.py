from tests.support.site import words

AUDITS = "/staff/accuracy-audits"


def test_staff_describe_a_study_wait_and_read_the_verdict(site, world):
    staff = site.client(world.coordinator)
    assert "Simulating studies" in words(staff.send(AUDITS, models=10, markers=50, claimed=64))
    assert staff.get(f"{AUDITS}/1.pdf").status_code == 409
    world.settle()
    assert "no evidence that the markers predict" in words(staff.get(f"{AUDITS}/1"))
    assert staff.get(f"{AUDITS}/1.pdf").data.startswith(b"%PDF")
    assert "Audit 1" in words(staff.get(AUDITS))


def test_a_mistake_is_named_and_what_was_typed_stays(site, world):
    response = site.client(world.coordinator).send(AUDITS, train=77, test=1)
    assert response.status_code == 422
    assert "Test samples: Input should be greater than or equal to 2" in words(response)
    assert 'value="77"' in response.text
