"""Readers and writers who share a gallery. A wait that does not end fails at its time-out."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import capture, random_codes
from galleries import in_child

from veilface import Gallery
from veilface.gallery.stores import database
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.store import Enrolment
from veilface.gallery.stores.surrogate import redrawing

PATIENCE_SECONDS = 30  # half of the time for which a lock is waited for


@pytest.fixture(params=["folder", "postgresql"])
def place(request, folder):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else folder


@pytest.fixture
def shared(place, key_file):
    with Gallery.create(place, key_file) as gallery:
        gallery.enroll("s0", **capture(0))
        yield gallery


def test_matching_goes_on_at_every_step_of_a_rotation(shared, place, key_file, monkeypatch):
    shared.store.enroll([Enrolment(str(n), {"left": c}) for n, c in enumerate(random_codes(9))])
    monkeypatch.setattr(redrawing, "_BATCH", 4)
    monkeypatch.setattr(redrawing, "_SUBJECTS_IN_A_STEP", 4)
    end_step = database.Database.let_readers_in
    answers = []

    def match_and_end_step(self, connection):
        answers.append(other.verify("s0", **capture(0, 1)).match)
        end_step(self, connection)
        answers.append(other.identify(**capture(0, 1)).subject == "s0")

    with Gallery.open(place, key_file) as other:
        monkeypatch.setattr(database.Database, "let_readers_in", match_and_end_step)
        shared.rotate_key()
        assert len(answers) >= 6 and all(answers)
        assert len(other.subjects()) == 10


def test_a_writer_behind_a_long_read_stalls_no_verify(gallery, folder, monkeypatch):
    is_waiting = threading.Event()
    is_quiet = database._is_quiet
    monkeypatch.setattr(database, "_is_quiet", lambda c: is_quiet(c) or bool(is_waiting.set()))
    with ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(folder / "gallery.sqlite")) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM records").fetchall()
            renewal = pool.submit(gallery.renew, "s1")
            assert is_waiting.wait(PATIENCE_SECONDS)
            assert pool.submit(gallery.verify, "s0", **capture(0, 1)).result(PATIENCE_SECONDS)
            assert not renewal.done()
        renewal.result()


def test_a_long_write_stalls_no_verify_and_no_side_table(shared, place):
    def count_and_verify():
        with closing(place_of(place).side_database("other")) as side, side.transaction(write=True):
            return shared.verify("s0", **capture(0, 1))

    with (
        ThreadPoolExecutor() as pool,
        closing(place_of(place).database()) as own,
        own.writing() as connection,
    ):
        connection.exec_driver_sql("DELETE FROM records")
        assert pool.submit(count_and_verify).result(PATIENCE_SECONDS)


def test_forked_children_use_the_gallery_beside_their_parent(shared):
    def work():
        for _ in range(20):
            assert "s0" in shared.subjects()

    def work_and_close():
        work()
        shared.renew("s0")
        shared.close()

    children = [in_child(work_and_close) for _ in range(2)]
    work()
    assert [wait() for wait in children] == [0, 0]
    assert shared.verify("s0", **capture(0, 1))
