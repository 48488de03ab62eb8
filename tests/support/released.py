"""The program that the first release stored: see `tests/released/README.md`."""

import json
import lzma
from functools import cache
from pathlib import Path

from sqlalchemy import func, select, table

from monitor.program.core.access import Actor
from monitor.program.tables.people import Lab, User
from monitor.program.tables.rounds import Round
from tests.support.publishing import run_verify
from tests.support.world import World

FOLDER = Path(__file__).parents[1] / "released"
MANIFEST = json.loads((FOLDER / "manifest.json").read_text())


@cache
def backup_content():
    return lzma.decompress((FOLDER / "backup.sqlite.xz").read_bytes())


def unpack(path):
    """A backup is an SQLite database, so under the name `stainwatch.db` it is also a data folder's."""
    path.write_bytes(backup_content())
    return path


def row_counts(service):
    """Of the tables that the release had."""
    with service.read() as session:
        return {
            name: session.scalar(select(func.count()).select_from(table(name))) for name in MANIFEST["rows"]
        }


def verified(world):
    """What `stainwatch verify` prints, given that it finds no difference."""
    result = run_verify(world)
    assert result.exit_code == 0, result.output
    return result.output


class ReleasedWorld(World):
    """A `World` whose cast is already in the database."""

    def __init__(self, service):
        self.service = service
        self.read = service.read
        self.write = service.write
        self.lab_ids = {lab.code: lab.id for lab in self.all(Lab)}
        self.labs = {code: self._actor(f"lab{code}") for code in self.lab_ids}
        self.administrator = self._actor("administrator")
        self.coordinator = self._actor("coordinator")
        self.assessor = self._actor("assessor")

    def round_id(self, name):
        return self.one(Round, name=name).id

    def _actor(self, name):
        return Actor.of(self.one(User, email=f"{name}@example.org"))
