"""Real processes that are killed, run out of room, or write at the same time."""

import json
import random
import subprocess
import sys
import time

import pytest
from conftest import both_kinds, capture

from veilface import Gallery

pytestmark = both_kinds

PRELUDE = """
import itertools, os, resource, signal, sys
from veilface import Gallery, VeilfaceError
from veilface.demo import synthetic
gallery = Gallery.open(sys.argv[1], sys.argv[2])
person = dict(face=synthetic.face(2), iris=synthetic.eye(2))
def enroll(name):
    gallery.enroll(name, **person, allow_duplicate=True)
    print(name, flush=True)
"""


@pytest.fixture
def start(gallery, folder, key_file):
    def start(script):
        command = [sys.executable, "-c", PRELUDE + script, folder, key_file]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


def assert_whole(folder, key_file, acknowledged):
    with Gallery.open(folder, key_file) as gallery:
        assert set(gallery.subjects()) >= {"s0", "s1", *acknowledged}
        assert gallery.verify("s0", **capture(0, 1))
        assert gallery.identify(**capture(1, 1)).subject == "s1"
        gallery.remove("s1")
        gallery.enroll("s1", **capture(1))


def test_a_kill_loses_no_acknowledged_record(start, folder, key_file):
    rng, acknowledged = random.Random(0), []
    for attempt in range(4):
        writer = start(f"for n in range(300): enroll(f'{attempt}-{{n}}'); gallery.rotate_key()")
        acknowledged.append(writer.stdout.readline().strip())
        time.sleep(rng.uniform(0, 0.3))
        writer.kill()
        acknowledged += writer.communicate()[0].split()
        assert_whole(folder, key_file, acknowledged)


@pytest.mark.parametrize(
    ("when", "call", "keys_left"), [("before", 1, 1), ("after", 1, 2), ("before", 2, 2)]
)
def test_a_rotation_killed_at_a_change_of_key_file(
    start, gallery, folder, key_file, when, call, keys_left
):
    script = f"""
replace, calls = os.replace, itertools.count(1)
def dying(*paths):
    is_last = next(calls) == {call}
    if not is_last or {when == "after"}: replace(*paths)
    if is_last: os.kill(os.getpid(), signal.SIGKILL)
os.replace = dying
gallery.rotate_key()
"""
    with start(script) as writer:
        assert writer.wait() == -9
    assert len(json.loads(key_file.read_text())["keys"]) == keys_left
    assert_whole(folder, key_file, [])
    gallery.rotate_key(revoke_copies=True)
    assert len(json.loads(key_file.read_text())["keys"]) == 1


def test_no_room_is_an_error_that_loses_nothing(start, folder, key_file, encrypted):
    # An encrypted gallery rewrites its block in place, so its limit must cut through the file.
    size = next(folder.glob("*.sqlite")).stat().st_size
    limit = size * 3 // 4 if encrypted else size + 120_000
    script = f"""
enroll('first')
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
try:
    for n in range(100): enroll(str(n))
except VeilfaceError as error:
    print(type(error).__name__)
"""
    *acknowledged, error = start(script).communicate()[0].split()
    assert acknowledged and error == "GalleryError"
    assert_whole(folder, key_file, acknowledged)


def test_writers_at_once(start, folder, key_file):
    writers = [start(f"for n in range(10): enroll(f'{name}{{n}}')") for name in "ab"]
    writers.append(start("for n in range(3): enroll(f'c{n}'); gallery.rotate_key()"))
    acknowledged = [name for writer in writers for name in writer.communicate()[0].split()]
    assert len(acknowledged) == 23
    assert_whole(folder, key_file, acknowledged)
