"""Cut the uploads that wait, oldest first. Each is deleted, however its cutting ends."""

import logging
import time
from dataclasses import dataclass
from typing import IO

from sqlalchemy import Select, delete, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from monitor.errors import InputError, Refusal
from monitor.program.core import work
from monitor.program.core.access import OPERATOR, Actor
from monitor.program.core.database import empty_log
from monitor.program.core.service import Service
from monitor.program.scans import glass, scratch, taking, uploads
from monitor.program.scans.file_names import Target
from monitor.program.tables.people import User
from monitor.program.tables.scan_uploads import ScanUpload, ScanUploadPart
from monitor.scans.cores import Frame
from monitor.scans.cutting import cut, photographed
from monitor.scans.images import open_image
from monitor.scans.pictures import LARGE_SIDE, KeptCore, keep
from monitor.scans.sent import check_kept_size

log = logging.getLogger(__name__)

TURN_SECONDS = 2  # after which it begins no other upload until the rest of the queue has had a turn
KILLED = (
    "Cutting was interrupted twice, perhaps for want of memory. "
    "Run `stainwatch send-scans` on the computer that holds the scan."
)
NOT_BACKED_UP = "The site was restored from a backup before this file was cut. Send it again."
NO_CORES = "No cores were found. If this shows one core, add its label to the name, as in “ACD3479_B3.jpg”."
FAILED = "The scan could not be cut. The operator can find the cause in the log."


@dataclass(frozen=True)
class Job:
    upload: ScanUpload
    target: Target
    author: Actor


def cut_scans(service: Service, lease: work.Lease) -> None:
    scratch.remove_abandoned()
    if lease.follows_death:
        _count_death(service)
    until = time.monotonic() + TURN_SECONDS
    job = _begin_next(service)
    if job is None:
        empty_log(service.writer)  # it still has the pages that the uploads were written to
    while job:
        _cut_or_refuse(service, lease, job)
        job = _begin_next(service) if time.monotonic() < until else None


def _oldest_waiting() -> Select[ScanUpload]:
    return select(ScanUpload).filter_by(refusal=None).order_by(ScanUpload.id).limit(1)


def _count_death(service: Service) -> None:
    """Against the upload that was being cut. An orderly stop or an outage is no death."""
    with service.write() as tx:
        if upload := tx.scalar(_oldest_waiting().with_for_update()):
            upload.attempts += 1


def _begin_next(service: Service) -> Job | None:
    with service.read() as session:
        upload = session.scalar(_oldest_waiting())
        if upload is None:
            return None
        user = session.get(User, upload.author_id) if upload.author_id else None
        target = Target(glass.of_row(session, upload), upload.core)
    with service.write() as tx:
        # To come back for the next. A death is then counted against this upload, and not against them all.
        work.request(tx, uploads.WORK, uploads.EVERY_UPLOAD)
    return Job(upload, target, Actor.of(user) if user else OPERATOR)


def _cut_or_refuse(service: Service, lease: work.Lease, job: Job) -> None:
    try:
        frame, cores = _cut(service, lease, job.upload)
        with service.write_step() as tx:
            if _still_waits(tx, job):
                taking.store(tx, job.author, job.target, job.upload.scanner, frame, cores, job.upload.id)
    except OperationalError:
        raise  # no fault of the file's
    except (InputError, Refusal) as error:
        _refuse(service, job, str(error))
    except Exception:
        log.exception("a scan could not be cut", extra={"upload": job.upload.id})
        _refuse(service, job, FAILED)


def _cut(service: Service, lease: work.Lease, upload: ScanUpload) -> tuple[Frame, list[KeptCore]]:
    if upload.attempts >= work.MOST_FATAL_ATTEMPTS:
        raise InputError(KILLED)
    with scratch.scratch_file() as file:
        _copy_parts(service, upload, file)
        with open_image(file.name, alone=True) as image:
            if upload.core:
                frame, core = photographed(image, LARGE_SIDE)
                return frame, [keep(core, frame.glass)]
            frame, cores = cut(image, LARGE_SIDE)
            kept: list[KeptCore] = []
            for core in cores:
                kept.append(keep(core, frame.glass))
                check_kept_size(kept)
                lease.progress = len(kept) / len(cores)
    if not kept:
        raise InputError(NO_CORES)
    return frame, kept


def _copy_parts(service: Service, upload: ScanUpload, file: IO[bytes]) -> None:
    parts = select(ScanUploadPart.content).filter_by(upload_id=upload.id).order_by(ScanUploadPart.number)
    with service.read() as session:
        file.writelines(session.scalars(parts, execution_options={"yield_per": 4}))
    file.flush()
    if file.tell() != upload.size:
        raise InputError(NOT_BACKED_UP)


def _still_waits(tx: Session, job: Job) -> bool:
    """A newer scan or a new slide may have come meanwhile, or another worker may have cut it."""
    glass.hold(tx, job.target.piece)
    return tx.scalar(select(ScanUpload.id).filter_by(id=job.upload.id, refusal=None)) is not None


def _refuse(service: Service, job: Job, why: str) -> None:
    refusing = update(ScanUpload).filter_by(id=job.upload.id, refusal=None).values(refusal=why)
    with service.write_step() as tx:
        if tx.scalar(refusing.returning(ScanUpload.id)):
            tx.execute(delete(ScanUploadPart).filter_by(upload_id=job.upload.id))
            taking.audit(tx, job.author, "had a scan refused", job.target, {"why": why})
