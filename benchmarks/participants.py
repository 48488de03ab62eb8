"""A synthetic program on an installation, with labs and staff who reach it over HTTP."""

import datetime as dt
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import requests
from bs4 import BeautifulSoup
from sqlalchemy import select

from benchmarks.installation import Finished, Installation
from benchmarks.intake import write_csv
from monitor.analysis.simulate import Fault, Scheme, simulate_table
from monitor.program.accounts import api_tokens, credentials
from monitor.program.core.access import OPERATOR, Actor
from monitor.program.rounds import slides
from monitor.program.tables.alerts import Alert
from monitor.program.tables.base import now
from monitor.program.tables.people import Lab, Role, User
from monitor.program.tables.rounds import Slide
from stainwatch.demo import live_rounds

USUAL = Scheme(labs=88, rounds=13)
COORDINATOR = "coordinator"


@dataclass(frozen=True)
class Sheet:
    """What one lab has to send for one marker."""

    round_id: int
    slide_id: int
    lab: str
    marker: str
    entries: Mapping[str, str]

    def under_stained(self) -> "Sheet":
        """Two cores in three lose their stain."""
        unstained = "0" if self.marker == "HER2" else "negative"
        return replace(
            self,
            entries={
                core: unstained if n % 3 else text for n, (core, text) in enumerate(self.entries.items())
            },
        )


class Program:
    """Imports all but the last `live` rounds of the scheme. One lab in thirty has a lasting fault."""

    def __init__(self, site: Installation, scheme: Scheme = USUAL, live: int = 1) -> None:
        self.site, self.password = site, secrets.token_urlsafe(16)
        past = scheme.rounds - live
        first_date = now().date() - dt.timedelta(days=(past + 1) * scheme.days_apart)
        table = simulate_table(replace(scheme, first_date=first_date), _faults(scheme))
        is_past = table["round"].isin([str(number + 1) for number in range(past)])
        self.past_rounds = site.folder / "past_rounds.csv"
        write_csv(table[is_past], self.past_rounds)
        self._to_open = [rows for _, rows in table[~is_past].groupby("round", observed=True)]
        self.imported: Finished = site.run("import", self.past_rounds)
        self._add_people()

    def _add_people(self) -> None:
        with self.site.service.write() as tx:
            users = {lab.code: User(role=Role.LAB, lab=lab) for lab in tx.scalars(select(Lab))}
            staff = users[COORDINATOR] = User(role=Role.COORDINATOR)
            for who, user in users.items():
                user.name, user.email = f"Synthetic {who}", f"{who}@example.org"
            tx.add_all(users.values())
            tx.flush()
            credentials.set_password(tx, OPERATOR, staff.id, self.password)
            for user in users.values():
                user.password_hash = staff.password_hash
            self.tokens = {
                who: api_tokens.create(tx, Actor.of(one), "benchmark") for who, one in users.items()
            }
        self.staff = Actor.of(staff)
        self.lab_ids = {who: user.lab_id for who, user in users.items() if user.lab_id}

    def let_in(self, person: Actor) -> None:
        """Someone who was added later gets the password and a token, under their name."""
        with self.site.service.write() as tx:
            credentials.set_password(tx, OPERATOR, person.id, self.password)
            self.tokens[person.name] = api_tokens.create(tx, person, "benchmark")

    def open_round(self, *, filled: bool = False) -> list[Sheet]:
        """The next round. With `filled`, every lab has sent its results already."""
        rows, service = self._to_open.pop(0), self.site.service
        round_id = live_rounds.open_round(service, self.staff, rows, now() + dt.timedelta(hours=1))
        if filled:
            live_rounds.submit_for_labs(service, round_id, rows)
        typed = {key: live_rounds.typed(own) for key, own in rows.groupby(["lab", "marker"], observed=True)}
        with service.read() as session:
            keys = {
                one.id: (one.lab.code, one.challenge.marker.name)
                for one in slides.of_round(session, round_id)
            }
        return [Sheet(round_id, slide_id, *key, typed[key]) for slide_id, key in sorted(keys.items())]

    def staff_pages(self, sheet: Sheet) -> dict[str, str]:
        """The pages that staff open while a round runs, about this sheet's lab and marker."""
        (slide,) = self.site.rows(select(Slide.challenge_id).filter_by(id=sheet.slide_id))
        (alert,) = self.site.rows(select(Alert.id).order_by(Alert.id.desc()).limit(1))
        return {
            "inbox": "/staff/alerts",
            "alert": f"/staff/alerts/{alert.id}",
            "rounds": "/staff/rounds",
            "round": f"/staff/rounds/{sheet.round_id}",
            "round's labs": f"/staff/rounds/{sheet.round_id}/labs",
            "round's results": f"/staff/results/{slide.challenge_id}",
            "slide": f"/staff/slides/{sheet.slide_id}",
            "labs": "/staff/labs",
            "lab history": f"/staff/labs/{self.lab_ids[sheet.lab]}",
            "lab's statistics": f"/staff/labs/{self.lab_ids[sheet.lab]}/statistics",
        }

    def api(self, who: str = COORDINATOR) -> "Client":
        """`who` is a lab's code, or the coordinator."""
        client = Client(f"{self.site.url}/api/v1")
        client.headers["Authorization"] = f"Bearer {self.tokens[who]}"
        return client

    def browser(self, who: str = COORDINATOR) -> "Client":
        return signed_in(self.site, who, self.password)


class Client(requests.Session):
    """Takes paths, and keeps its connection open as a browser does."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self.base, self.trust_env = base, False

    def request(self, method: str, url: str, **options: object) -> requests.Response:
        return super().request(method, self.base + url, timeout=60, **options)

    def submit(self, sheet: Sheet, key: str = "") -> requests.Response:
        sent = {"json": {"entries": sheet.entries}, "headers": {"Idempotency-Key": key}}
        return self.post(f"/slides/{sheet.slide_id}/submissions", **sent)

    def seconds_for(self, path: str) -> float:
        started = time.perf_counter()
        self.get(path).raise_for_status()
        return time.perf_counter() - started


def signed_in(site: Installation, who: str, password: str) -> Client:
    """Through the form."""
    client = Client(site.url)
    token = BeautifulSoup(client.get("/sign-in").text, "html.parser").select("[name=csrf_token]")[0]
    form = {"csrf_token": token["value"], "email": f"{who}@example.org", "password": password}
    if not client.post("/sign-in", data=form).history:
        raise RuntimeError(f"{who} could not sign in")
    return client


def _faults(scheme: Scheme) -> list[Fault]:
    return [
        Fault(
            "over" if number % 3 == 2 else "under",
            (lab,),
            start=max(1, scheme.rounds - 1 - number % 4),
            marker=scheme.markers[number % len(scheme.markers)],
            size=2.5,
        )
        for number, lab in enumerate(scheme.lab_codes[6::30])
    ]


def spread(seconds: Sequence[float]) -> str:
    median, high, worst = 1000 * np.percentile(seconds, [50, 95, 100])
    return (
        f"median {median:,.0f} ms, 95th percentile {high:,.0f} ms, worst {worst:,.0f} ms (n = {len(seconds)})"
    )


def sizes(megabytes: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {size:,.0f} MB" for name, size in megabytes.items())
