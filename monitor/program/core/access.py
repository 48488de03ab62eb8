"""Who is acting, and what they may do."""

from dataclasses import dataclass

from monitor.errors import Forbidden, NotFound
from monitor.program.tables.people import Role, User
from monitor.program.tables.rounds import Round, RoundState

MANAGERS = (Role.ADMINISTRATOR, Role.COORDINATOR)


@dataclass(frozen=True)
class Actor:
    id: int | None
    name: str
    role: Role
    lab_id: int | None = None

    @classmethod
    def of(cls, user: User) -> "Actor":
        return cls(user.id, user.name, user.role, user.lab_id)

    @property
    def manages(self) -> bool:
        return self.role in MANAGERS

    @property
    def sees_unpublished(self) -> bool:
        """Staff who belong to a lab learn a round's answers no sooner than their lab does."""
        return self.manages and self.lab_id is None

    def sees_answers(self, round_: Round) -> bool:
        return self.sees_unpublished or (self.manages and round_.state == RoundState.PUBLISHED)

    def sees_lock(self, round_: Round, lab_id: int) -> bool:
        """Only an early warning locks a slide, so a lock tells how that lab did."""
        return self.lab_id == lab_id or self.sees_answers(round_)

    def judges(self, lab_id: int | None) -> bool:
        return self.lab_id is None or self.lab_id != lab_id


SCHEDULER = Actor(None, "Scheduler", Role.ADMINISTRATOR)
REFIT = Actor(None, "Analysis", Role.ADMINISTRATOR)
OPERATOR = Actor(None, "Command line", Role.ADMINISTRATOR)


def require_manager(actor: Actor) -> None:
    if not actor.manages:
        raise Forbidden("Only a coordinator or an administrator can do this.")


def require_impartial(actor: Actor) -> None:
    require_manager(actor)
    if not actor.sees_unpublished:
        raise Forbidden("You belong to a participating lab, so another member of staff has to do this.")


def require_answers(actor: Actor, round_: Round) -> None:
    require_manager(actor)
    if not actor.sees_answers(round_):
        raise Forbidden("You belong to a participating lab, so this stays hidden until it is published.")


def require_judge(actor: Actor, lab_id: int | None) -> None:
    require_manager(actor)
    if not actor.judges(lab_id):
        raise Forbidden("This concerns your own lab, so another member of staff has to do it.")


def require_own_or_manager(actor: Actor, lab_id: int | None) -> None:
    if not actor.manages and (actor.role != Role.LAB or actor.lab_id != lab_id):
        raise NotFound
