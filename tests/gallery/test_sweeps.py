"""Going through a whole gallery: for people who are enrolled twice, and for damage."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from conftest import both_kinds, random_codes

from veilface import Gallery
from veilface.fusion.code import join, unit
from veilface.fusion.own_scores import Learned
from veilface.gallery import duplicates
from veilface.gallery.keys.subject_secrets import Secret
from veilface.gallery.stores.state import Judge
from veilface.gallery.stores.store import Census, Enrolment

CODES = random_codes(45)


@pytest.fixture
def crowd(folder, key_file, encrypted):
    """Holds p0 to p39."""
    with Gallery.create(folder, key_file, encrypted=encrypted) as gallery:
        gallery.store.enroll([Enrolment(f"p{n}", {"left": CODES[n]}) for n in range(40)])
        yield gallery


def edit(folder, script):
    with closing(sqlite3.connect(next(folder.glob("*.sqlite")))) as connection:
        connection.executescript(script)


@both_kinds
def test_a_person_under_two_ids_is_found(crowd, encrypted):
    faces, irises = crowd.store.pack.shape.halves(CODES)
    again = {"left": unit(CODES[0] + 0.3 * CODES[40]), "right": unit(CODES[0] + 0.4 * CODES[41])}
    crowd.store.enroll(
        [
            Enrolment("again", again),
            Enrolment("disguised", {"left": join(-faces[1], irises[1])}),
            Enrolment("twin", {"left": join(faces[2], irises[42])}),
        ]
    )
    if not encrypted:
        crowd.store.enroll([Enrolment("own", {"left": CODES[3]}, secret=Secret("token", b"t"))])
    found = crowd.duplicates()
    assert [(pair.subjects, pair.iris_only) for pair in found.pairs] == [
        (("again", "p0"), False),
        (("disguised", "p1"), True),
    ]
    assert found.not_searched == (0 if encrypted else 1)
    checked = crowd.check()
    assert checked and checked.rates["not_enrolled"].passed == 0


@both_kinds
def test_an_empty_gallery_is_sound(folder, key_file, encrypted):
    with Gallery.create(folder, key_file, encrypted=encrypted) as gallery:
        assert gallery.check() and not gallery.duplicates()


def test_no_pair_is_lost_at_the_edge_of_a_tile(pack):
    codes = random_codes(2400)
    planted = [(0, 2399), (255, 256), (1, 2047), (2, 2048), (257, 2304), (2397, 2398)]
    for one, other in planted:
        codes[other] = codes[one]
    census = Census([f"{n:04}" for n in range(len(codes))], codes, Judge(pack, Learned()))
    found = [tuple(map(int, pair.subjects)) for pair in duplicates.find(census).pairs]
    assert sorted(found) == sorted(planted)


def test_check_notices_people_who_pass_for_each_other(crowd):
    """They are too few for the gallery to have learned again."""
    before = crowd.check()
    assert before and before.rates["wrong_iris"].tried == 40 * 39
    faces, irises = crowd.store.pack.shape.halves(CODES)
    alike = join(np.roll(faces[:6], 7, axis=1), irises[:1].repeat(6, axis=0))
    crowd.store.enroll([Enrolment(f"a{n}", {"left": code}) for n, code in enumerate(alike)])
    after = crowd.check()
    assert not after and not after.faults and after.rates["wrong_iris"].is_too_high


def test_check_names_every_damaged_record(crowd, folder):
    edit(folder, "CREATE TABLE kept AS SELECT * FROM records WHERE subject = 'p4'")
    crowd.remove("p4")
    edit(
        folder,
        """INSERT INTO records SELECT * FROM kept;
        UPDATE records SET surrogate = salt WHERE subject = 'p1';
        UPDATE records SET sealed_code = salt WHERE subject = 'p2';
        DELETE FROM records WHERE subject = 'p3'""",
    )
    checked = crowd.check()
    assert not checked and len(checked.faults) == 4
    for part in ("'p1' was edited", "code of 'p2'", "is missing", "'p4' is stale"):
        assert part in " ".join(checked.faults)


@pytest.mark.parametrize("encrypted", [True])
def test_check_compares_ciphertexts_with_the_sealed_codes(crowd, folder):
    edit(
        folder,
        """UPDATE sealed_codes SET sealed = zeroblob(500) WHERE slot = 39;
        UPDATE units SET ciphertexts = (SELECT ciphertexts FROM units WHERE number = 1)
            WHERE layout = 'page' AND number = 2""",
    )
    named = {fault.split("'")[1] for fault in crowd.check().faults if fault.count("'") == 2}
    assert named == {"p39", *(f"p{n}" for n in range(20, 30))}
