"""What staff from a lab see while a correction awaits its amendment."""

from sqlalchemy import delete

from monitor.program.alerts import actions, as_published, inbox
from monitor.program.tables.alerts import Alert, AlertState, Standing
from tests.support.publishing import publish, published_round, skip_drawing
from tests.support.world import OVER, RIGHT, UNDER


def seen(world):
    """By lab: the alert's state, its standing, and the rounds that it shows."""
    with world.read() as session:
        rows = session.scalars(inbox.search(world.insider, inbox.Filters(state="all")))
        alerts = as_published.seen_by(session, world.insider, rows)
        assert all(flag.gone_at is None for alert in alerts for flag in alert.flags)
        assert not any(event.author_id is None for alert in alerts for event in alert.events)
        return sorted(
            (one.lab.code, one.state, one.standing, sorted({flag.round.name for flag in one.flags}))
            for one in alerts
        )


def correct(world, round_id, results):
    for code, entries in results.items():
        world.submit(round_id, code, entries, by=world.coordinator, reason="Mixed up")
    world.settle()


def test_their_alerts_take_in_a_later_round_and_not_the_correction(any_world, monkeypatch):
    world = any_world
    skip_drawing(monkeypatch)
    first = published_round(world, "1", {"002": UNDER, "004": OVER})
    correct(world, first, {"002": RIGHT, "004": RIGHT, "006": OVER})
    published_round(world, "2", {"002": UNDER, "006": OVER})

    assert seen(world) == [
        ("002", AlertState.NEW, Standing.CURRENT, ["1", "2"]),
        ("004", AlertState.NEW, Standing.RECOVERED, ["1"]),
        ("006", AlertState.NEW, Standing.CURRENT, ["2"]),
    ]
    assert world.one(Alert, lab_id=world.lab_ids["004"]).state == AlertState.CLEARED
    publish(world, first, "Mixed up")
    with world.read() as session:
        assert len(session.scalars(inbox.search(world.insider, inbox.Filters())).all()) == 2


def test_an_alert_that_only_the_published_results_raise_can_be_worked_on(world, monkeypatch):
    skip_drawing(monkeypatch)
    first = published_round(world, "1", {"002": UNDER})
    with world.write() as tx:
        tx.execute(delete(Alert))  # as if the correction had come before any refit
    correct(world, first, {"002": RIGHT})

    assert seen(world) == [("002", AlertState.NEW, Standing.CURRENT, ["1"])]
    assert world.one(Alert).state == AlertState.CLEARED
    world.do(actions.dismiss, world.insider, world.one(Alert).id, "A damaged slide")
    correct(world, first, {"003": OVER})
    assert seen(world) == [("002", AlertState.DISMISSED, Standing.CURRENT, ["1"])]


def test_a_follow_up_joins_the_alert_that_they_still_see(world, monkeypatch):
    skip_drawing(monkeypatch)
    first = published_round(world, "1", {"002": UNDER})
    correct(world, first, {"002": RIGHT})
    world.do(actions.follow_up, world.coordinator, world.slide_id(first, "002"), "Rang the lab")
    world.settle()

    world.do(actions.acknowledge, world.insider, world.one(Alert).id)
    assert seen(world) == [("002", AlertState.ACKNOWLEDGED, Standing.CURRENT, ["1"])]
