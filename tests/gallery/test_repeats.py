"""One person, one record: enrolment searches first."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from conftest import both_kinds, capture, command, random_codes, write_manifest

from veilface import Gallery
from veilface.errors import DuplicatePersonError
from veilface.fusion.code import join
from veilface.gallery.stores.store import Enrolment
from veilface.manifest import Sample

CODES = random_codes(30)


def newcomer(subject, code):
    return Enrolment(subject, {"left": code}, must_be_new=True)


def one_of_several_desks_wins(place, key_file):
    def enrol(number):
        with Gallery.open(place, key_file) as desk, suppress(DuplicatePersonError):
            desk.store.enroll([newcomer(f"d{number}", CODES[0])])
            return True
        return False

    with ThreadPoolExecutor(3) as pool:
        return sum(pool.map(enrol, range(3))) == 1


@both_kinds
def test_a_repeat_visitor_is_stopped(gallery, folder, key_file):
    with pytest.raises(DuplicatePersonError) as stopped:
        gallery.enroll("again", **capture(0, 1))
    assert stopped.value.found == ["s0"] and gallery.subjects() == ["s0", "s1"]
    gallery.enroll("again", **capture(0, 1), allow_duplicate=True)
    gallery.remove("s0")
    gallery.enroll("again", **capture(0), replace=True)  # neither they nor the removed one count
    assert one_of_several_desks_wins(folder, key_file)


def test_desks_take_turns_in_postgresql(postgres_url, key_file):
    Gallery.create(postgres_url, key_file).close()
    assert one_of_several_desks_wins(postgres_url, key_file)


@both_kinds
@pytest.mark.parametrize("others", [0, 10], ids=["alone", "in a batch"])
def test_a_strong_iris_is_enough_and_a_face_is_not(folder, key_file, encrypted, others):
    with Gallery.create(folder, key_file, encrypted=encrypted) as gallery:
        faces, irises = gallery.store.pack.shape.halves(CODES)
        gallery.store.enroll([newcomer("first", CODES[0])])
        batch = [newcomer(f"p{n}", CODES[n + 2]) for n in range(others)]
        with pytest.raises(DuplicatePersonError, match=r"'disguised' .* 'first'"):
            gallery.store.enroll([*batch, newcomer("disguised", join(-faces[0], irises[0]))])
        gallery.store.enroll([*batch, newcomer("twin", join(faces[0], irises[1]))])
        assert len(gallery.subjects()) == 2 + others


def test_a_bulk_run_finds_repeats_within_itself(gallery, folder, key_file, photos, tmp_path):
    visits = {"new": "2-0", "old": "0-1", "new again": "2-1", "last": "3-0"}
    rows = [
        Sample(subject, trait, photos / f"{trait}-{visit}.png")
        for subject, visit in visits.items()
        for trait in ("face", "iris")
    ]
    manifest = write_manifest(tmp_path / "people.csv", rows)
    arguments = ["enroll", folder, "--manifest", manifest, "--key-file", key_file, "--json"]
    result = json.loads(command(*arguments).stdout)
    assert result["enrolled"] == ["new", "last"]
    old, again = (problem["message"] for problem in result["failed"])
    assert "as 's0'" in old and "as 'new'" in again
    allowed = json.loads(command(*arguments, "--allow-duplicate").stdout)
    assert allowed["enrolled"] == ["old", "new again"]
