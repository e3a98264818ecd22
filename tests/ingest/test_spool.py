import shutil

import pytest

from app.ingest import spool as spooling
from app.ingest.spool import Spool, writing_over


@pytest.fixture
def spool():
    spool = Spool()
    yield spool
    spool.remove()


def store(spool, content):
    with spool.lend() as folder, writing_over(folder / "body") as file:
        file.write(content)
    return folder


def test_nothing_of_a_longer_upload_shows_in_the_next(spool):
    spool.take_back(first := store(spool, b"a,Fail\nb,Pass\n"))
    assert store(spool, b"a,Pass\n") == first
    assert (first / "body").read_bytes() == b"a,Pass\n"


def test_uploads_at_once_have_folders_of_their_own_and_one_is_kept(spool):
    spool.take_back(store(spool, b"earlier"))
    folders = [store(spool, content) for content in (b"one", b"two")]
    assert [(folder / "body").read_bytes() for folder in folders] == [b"one", b"two"]
    for folder in folders:
        spool.take_back(folder)
    assert list(spool.path.iterdir()) == folders[:1]


def test_a_large_upload_is_not_kept(spool, monkeypatch):
    monkeypatch.setattr(spooling, "SPARE_BYTES", 3)
    spool.take_back(store(spool, b"four"))
    assert not list(spool.path.iterdir())


def test_an_upload_finds_room_after_the_system_has_cleaned_up(spool):
    spool.take_back(store(spool, b"earlier"))
    shutil.rmtree(spool.path)
    assert (store(spool, b"next") / "body").read_bytes() == b"next"
