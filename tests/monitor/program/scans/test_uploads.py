import datetime as dt
import io
import sqlite3
import sys
from contextlib import closing

import pytest
from sqlalchemy import update

from monitor.errors import Conflict, Forbidden, InputError
from monitor.program.core import work
from monitor.program.operations import backups
from monitor.program.panels import repeats
from monitor.program.rounds import slides
from monitor.program.scans import cutting, listing, scratch, taking, uploads
from monitor.program.scans.file_names import RoundNames
from monitor.program.tables.base import now
from monitor.program.tables.operations import AuditEntry, Queue, Work
from monitor.program.tables.panels import RepeatSlide
from monitor.program.tables.rounds import Slide
from monitor.program.tables.scan_uploads import ScanUpload, ScanUploadPart
from monitor.program.tables.scans import CorePicture, Scan
from tests.support import panels
from tests.support.fixtures import quiet_service
from tests.support.scan_files import LABEL, photograph, slide_file
from tests.support.scans import kept_cores
from tests.support.world import CORES
from workers import jobs


class Desk:
    """Lab 002's slide is booked in for a panel."""

    def __init__(self, world):
        self.world = world
        self.round_id = panels.open_panel_round(world, with_array=True)
        self.slide_id = world.slide_id(self.round_id, "002")
        self.ship(returned_on=now().date())
        self.code = world.one(Slide, id=self.slide_id).blind_code

    def ship(self, **dates):
        self.world.do(slides.record_shipping, self.world.coordinator, self.slide_id, slides.Shipping(**dates))

    def target(self, name):
        with self.world.read() as session:
            return RoundNames(session, self.world.coordinator, self.round_id).read(name)

    def upload(self, content, ending=".jpg", scanner="Synthetic", by=None):
        name = f"{self.code}{ending}"
        actor = by or self.world.coordinator
        uploads.take(self.world.service, actor, self.target(name), scanner, name, io.BytesIO(content))

    def store(self, scanner="Cut elsewhere"):
        frame, cores = kept_cores()
        self.world.do(taking.store, self.world.coordinator, self.target(self.code), scanner, frame, cores[:2])

    def listed(self):
        with self.world.read() as session:
            found = listing.in_round(session, self.world.coordinator, self.round_id)
        return next(one for one in found if one.piece.code == self.code)


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.fixture(autouse=True)
def temporary_files(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(scratch, "gettempdir", lambda: folder)
    return folder


def during_cutting(monkeypatch, action):
    usual = cutting._cut

    def cut_and_act(*arguments):
        result = usual(*arguments)
        action()
        return result

    monkeypatch.setattr(cutting, "_cut", cut_and_act)


def test_an_upload_is_cut_and_a_damaged_one_leaves_it_standing(any_world, temporary_files, monkeypatch):
    desk = Desk(any_world)
    monkeypatch.setattr(uploads, "PART_BYTES", 5000)
    desk.upload(slide_file())
    desk.upload(slide_file()[:-9000])  # its header is sound
    assert desk.listed().stage == "being cut"
    any_world.settle()

    listed = desk.listed()
    assert (listed.stage, listed.cores) == ("unnamed", len(CORES))
    assert "damaged" in listed.refused[0].refusal
    assert any_world.all(ScanUploadPart) == list(temporary_files.iterdir()) == []
    actions = [entry.action for entry in any_world.all(AuditEntry) if "scan" in entry.action]
    assert sorted(actions) == ["had a scan refused", "took scan", "uploaded scan", "uploaded scan"]


def test_no_backup_has_an_upload_and_no_trace_stays_in_the_database(desk, tmp_path):
    def has_label(*files):
        return any(LABEL in file.read_bytes() for file in files)

    desk.upload(slide_file())
    database = tmp_path / desk.world.service.writer.url.database
    assert has_label(*database.parent.glob(f"{database.name}*"))
    backups.back_up(desk.world.service, tmp_path / "backup")
    desk.world.settle()
    assert not has_label(tmp_path / "backup", *database.parent.glob(f"{database.name}*"))

    (tmp_path / "restored").mkdir()
    restored = quiet_service(data_dir=tmp_path / "restored")
    backups.restore(restored, tmp_path / "backup")
    jobs.drain(restored, Queue.LONG)
    with closing(sqlite3.connect(restored.writer.url.database)) as connection:
        assert connection.execute("SELECT refusal FROM scan_uploads").fetchall() == [(cutting.NOT_BACKED_UP,)]


def test_what_can_be_told_at_once_is_refused_and_stores_nothing(desk, monkeypatch):
    for content, ending, cause in [
        (b"", ".svs", "empty"),
        (b"%PDF-1.7 and so on", ".svs", "not an image"),
        (photograph(), ".mrxs", "several files"),
        (bytes(uploads.LARGEST_FILE + 1), ".svs", "send-scans"),
    ]:
        with pytest.raises(InputError, match=cause):
            desk.upload(content, ending)
    with pytest.raises(Forbidden):
        desk.upload(photograph(), by=desk.world.insider)
    assert desk.world.all(ScanUpload) == []

    monkeypatch.setattr(uploads, "MOST_BYTES_WAITING", len(photograph()) + 1)
    desk.upload(photograph())
    with pytest.raises(Conflict, match="waiting to be cut"):
        desk.upload(photograph())


def test_photographs_are_named_and_laid_out_by_the_map(desk):
    for number, label in enumerate(["A1", "B3", "a01"]):
        desk.upload(photograph(number), f"_{label}.jpg")
    desk.upload(photograph(), "_A2.jpg", scanner="Another camera")
    desk.world.settle()

    listed = desk.listed()
    assert (listed.stage, listed.scan.width, listed.scan.height) == ("named", 3300, 2200)
    assert [(one.core, one.x, one.y) for one in desk.world.all(CorePicture)] == [
        ("B3", 2750, 1650),
        ("A1", 550, 550),
    ]
    assert "other photographs are from “Synthetic”" in listed.refused[0].refusal
    desk.store()
    with pytest.raises(Conflict, match="has a whole scan"):
        desk.upload(photograph(), "_A1.jpg")


def test_an_upload_that_kills_its_worker_is_given_up_and_the_next_is_cut(desk, monkeypatch, temporary_files):
    def die_on_the_first(image, side):
        (temporary_files / f"{scratch.PREFIX}left").write_bytes(LABEL)
        raise SystemExit

    desk.upload(slide_file())
    desk.upload(photograph(), "_A1.jpg")
    monkeypatch.setattr(cutting, "cut", die_on_the_first)
    for _ in range(2):
        with pytest.raises(SystemExit):
            jobs.drain(desk.world.service, Queue.LONG)
        with desk.world.write() as tx:
            tx.execute(update(Work).values(leased_until=now() - dt.timedelta(seconds=1)))
    desk.world.settle()

    listed = desk.listed()
    assert (listed.cores, listed.refused[0].refusal) == (1, cutting.KILLED)
    assert desk.world.all(ScanUploadPart) == list(temporary_files.iterdir()) == []


def test_an_upload_outlasts_any_number_of_orderly_stops(desk, monkeypatch):
    desk.upload(photograph(), "_A1.jpg")
    with monkeypatch.context() as stopped:
        stopped.setattr(cutting, "photographed", lambda *_: sys.exit())
        for _ in range(3):
            with pytest.raises(SystemExit):
                jobs.drain(desk.world.service, Queue.LONG, "stopped")
            desk.world.do(work.hand_back, "stopped")
    desk.world.settle()
    assert desk.listed().cores == 1


def test_other_work_gets_a_turn_between_two_uploads(desk, monkeypatch):
    desk.world.settle()
    monkeypatch.setattr(cutting, "TURN_SECONDS", 0)
    desk.upload(photograph(), "_A1.jpg")
    desk.upload(photograph(), "_A2.jpg")
    desk.world.do(work.request, "impact", 999)
    kinds = []
    run = jobs._run
    monkeypatch.setattr(jobs, "_run", lambda service, lease: (kinds.append(lease.kind), run(service, lease)))
    jobs.drain(desk.world.service, Queue.LONG)
    assert kinds[:3] == ["cut_scans", "impact", "cut_scans"]


def test_a_scan_that_comes_during_cutting_is_newer_and_stands(desk, monkeypatch):
    desk.upload(photograph(), "_A1.jpg")
    during_cutting(monkeypatch, desk.store)
    desk.world.settle()
    assert (desk.world.one(Scan).scanner, desk.world.all(ScanUpload)) == ("Cut elsewhere", [])


def test_a_slide_booked_out_during_cutting_takes_no_scan(desk, monkeypatch):
    desk.upload(photograph(), "_A1.jpg")
    during_cutting(monkeypatch, desk.ship)
    desk.world.settle()
    assert desk.world.all(Scan) == []
    assert "not booked in" in desk.listed().refused[0].refusal


def test_a_replaced_slide_takes_its_scan_and_uploads_with_it(desk, monkeypatch):
    def replace():
        desk.world.do(slides.replace_returned, desk.world.coordinator, desk.slide_id, "It broke.")
        desk.ship(returned_on=now().date())

    desk.store()
    desk.upload(slide_file())
    during_cutting(monkeypatch, replace)
    desk.world.settle()
    assert desk.world.all(Scan) == desk.world.all(ScanUpload) == []


def test_a_repeat_has_a_scan_of_its_own_until_it_is_called_off(desk):
    world = desk.world
    desk.store()
    with world.write() as tx:
        tx.add(RepeatSlide(slide_id=desk.slide_id, blind_code="ACD3479", returned_on=now().date()))
    desk.code = "ACD3479"
    desk.store()
    desk.upload(slide_file())
    assert len(world.all(Scan)) == 2
    with world.write() as tx:
        tx.get_one(RepeatSlide, desk.slide_id).returned_on = None
    world.do(repeats.call_off, world.coordinator, desk.slide_id, "It was another lab's.")
    assert (world.one(Scan).on_repeat, world.all(ScanUpload)) == (False, [])
