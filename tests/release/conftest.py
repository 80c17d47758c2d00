import tarfile

import pytest

from tests.release.archives import ARCHIVES


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for release, path in ARCHIVES.items():
        with tarfile.open(path) as archive:
            archive.extractall(folder / str(release), filter="data")
    return folder


@pytest.fixture(params=[1, 2, 3])
def release(request, unpacked, monkeypatch):
    """The format's number, or another key of `ARCHIVES`. The test runs among that release's files."""
    monkeypatch.chdir(unpacked / str(request.param))
    return request.param
