import shutil

import pytest

from monitor.program.operations import backups
from tests.support.fixtures import migrated, quiet_service
from tests.support.released import ReleasedWorld, unpack


@pytest.fixture(scope="session")
def upgraded_folder(tmp_path_factory):
    """The release's data folder, upgraded in place."""
    folder = tmp_path_factory.mktemp("upgraded")
    unpack(folder / "stainwatch.db")
    migrated(data_dir=folder)
    return folder


@pytest.fixture(scope="session")
def restored_database(postgres, tmp_path_factory):
    """The name of a PostgreSQL database into which the release's backup was restored."""
    url = postgres.new_database()
    service = quiet_service(database_url=url)
    backups.restore(service, unpack(tmp_path_factory.mktemp("backup") / "backup"))
    service.writer.dispose()
    return url.rpartition("/")[2]


@pytest.fixture
def released(upgraded_folder, tmp_path):
    service = quiet_service(data_dir=shutil.copytree(upgraded_folder, tmp_path / "released"))
    yield ReleasedWorld(service)
    service.writer.dispose()


@pytest.fixture
def released_on_postgresql(postgres, restored_database):
    service = quiet_service(database_url=postgres.new_database(restored_database))
    yield ReleasedWorld(service)
    service.writer.dispose()


@pytest.fixture(params=["released", "released_on_postgresql"], ids=["sqlite", "postgresql"])
def any_released(request):
    return request.getfixturevalue(request.param)
