"""Keeping records right: describe, rename and update, and searching with both eyes."""

import itertools
import shutil
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest
from conftest import both_kinds, capture, random_codes
from galleries import PASSPHRASE, is_killed, released, released_probe
from PIL import Image

from veilface import Details, Gallery, errors
from veilface.fusion.code import unit
from veilface.gallery.results import decide
from veilface.gallery.stores.references import References
from veilface.gallery.stores.store import Enrolment, probe_from
from veilface.gallery.updating import updated


def both_eyes(subject, number=0):
    irises = {side: capture(subject, number, side)["iris"] for side in ("left", "right")}
    return {"face": capture(subject, number)["face"], "iris": irises}


def update_with(gallery, subject, code):
    new = References({"left": code}, details={"left": Details(1, 1, 100, 100)})
    gallery.store.update(subject, None, partial(updated, subject, new))


def verify_with(gallery, subject, code):
    probe = probe_from(gallery.store.pack, code)
    found = gallery.store.scores(subject, probe)
    return decide(probe, found.judge.rule_for(probe), list(found.scores.values()))


def correct_a_record(gallery):
    """Of a gallery that holds s0 and s1, each by a left eye whose side was not named."""
    before = gallery.describe("s0")
    (first,) = before.eyes.values()
    assert (before.secret, list(before.eyes), first.updated) == (None, ["unspecified"], None)
    assert timedelta(0) <= datetime.now(UTC) - first.enrolled < timedelta(hours=1)

    with pytest.raises(errors.MismatchError):  # a face alone vouches for no eye
        gallery.update("s0", face=capture(0)["face"], iris=capture(1)["iris"], eye="right")
    assert gallery.describe("s0") == before
    accepted = gallery.update("s0", **both_eyes(0, 1))
    left, right = gallery.describe("s0").eyes.values()
    assert (left.face_samples, left.iris_samples, right.iris_samples) == (2, 2, 1)
    assert left.face_quality == min(first.face_quality, accepted.face_quality)
    assert left.enrolled == first.enrolled <= left.updated

    with pytest.raises(errors.SubjectExistsError):
        gallery.rename("s0", "s1")
    gallery.rename("s0", "Zoë")
    with pytest.raises(errors.UnknownSubjectError):
        gallery.rename("s0", "Zoë")
    gallery.rotate_key()
    assert gallery.subjects() == ["Zoë", "s1"]
    assert gallery.describe("Zoë").eyes == {"left": left, "right": right}
    assert gallery.identify(**capture(0, 0, "right")).subject == "Zoë"


@both_kinds
def test_a_record_is_corrected(gallery):
    correct_a_record(gallery)


def test_a_record_is_corrected_in_postgresql(postgres_url, gallery, key_file, tmp_path):
    gallery.export(tmp_path / "export")
    with Gallery.from_export(postgres_url, tmp_path / "export", key_file) as moved:
        correct_a_record(moved)
        assert moved.check() and not moved.duplicates()


def test_details_count_what_was_used_and_go_with_every_copy(gallery, key_file, tmp_path):
    faces = [capture(2)["face"], Image.new("RGB", (200, 200)), capture(2, 1)["face"]]
    accepted = gallery.enroll("s2", face=faces, iris=capture(2)["iris"], eye="left")
    described = gallery.describe("s2")
    left = described.eyes["left"]
    assert (left.face_samples, left.iris_samples) == (2, 1)
    assert (left.face_quality, left.iris_quality) == (accepted.face_quality, accepted.iris_quality)
    gallery.renew("s2")
    gallery.export(tmp_path / "export")
    gallery.encrypted_copy(tmp_path / "vault")
    with Gallery.from_export(tmp_path / "rebuilt", tmp_path / "export", key_file) as rebuilt:
        assert rebuilt.describe("s2") == described
    with Gallery.open(tmp_path / "vault") as vault:
        assert vault.describe("s2") == described


def test_a_released_subject_has_no_details_and_can_be_corrected(tmp_path):
    probe = released_probe("a", "a-left")
    with Gallery.open(*released("gallery", tmp_path)) as gallery:
        assert gallery.describe("synthetic-b").eyes == {"left": Details(), "right": Details()}
        with pytest.raises(errors.SecretError):
            gallery.rename("synthetic-passphrase", "p")
        gallery.rename("synthetic-passphrase", "p", passphrase=PASSPHRASE)
        assert gallery.describe("p").secret == "passphrase"
        assert gallery.verify("p", **probe, passphrase=PASSPHRASE)
        gallery.update("synthetic-a", **probe)
        (details,) = gallery.describe("synthetic-a").eyes.values()
        assert details.updated and details == Details(updated=details.updated)


def test_a_secret_covers_what_an_update_stores(gallery, tmp_path):
    token = tmp_path / "s2.token"
    gallery.enroll("s2", **capture(2), token=token)
    with pytest.raises(errors.SecretError):
        gallery.update("s2", **capture(2, 1))
    gallery.update("s2", **capture(2, 1), token=token)
    gallery.rename("s2", "t2", token=token)
    gallery.update("t2", **capture(2, 1), token=token)
    assert gallery.verify("t2", **capture(2), token=token)
    stored = gallery.store.references("t2")
    face = gallery.store.pack.face_code(capture(2)["face"])
    for code in (*stored.codes.values(), *stored.first_codes.values()):
        assert abs(unit(code[: len(face)]) @ face) < 0.7


def test_a_new_id_cannot_look_like_another_s(gallery):
    joined, plain = "\u0645\u06cc\u200c\u062e", "\u0645\u06cc\u062e"  # Persian
    gallery.rename("s0", joined)
    with pytest.raises(errors.SubjectExistsError, match="looks like"):
        gallery.rename("s1", plain)
    with pytest.raises(errors.VeilfaceError, match="cannot be seen"):
        gallery.rename("s1", "s\u200b2")
    gallery.rename(joined, plain)
    assert gallery.subjects() == ["s1", plain]


@both_kinds
def test_a_removal_reaches_backups_from_before_a_renaming(gallery, folder, key_file, tmp_path):
    backup = shutil.copytree(folder, tmp_path / "backup")
    gallery.rename("s0", "renamed once")
    gallery.rotate_key()
    gallery.rename("renamed once", "renamed twice")
    gallery.remove("renamed twice")
    gallery.rename("s1", "renamed twice")
    with Gallery.open(backup, key_file) as restored:
        assert (restored.subjects(), restored.left_out) == (["s1"], ["s0"])
    assert b"renamed" not in (tmp_path / "people.key.removed").read_bytes()


@both_kinds
def test_a_killed_renaming_leaves_one_of_the_two_ids(gallery, folder, key_file):
    for step in itertools.count(1):
        old, new = gallery.subjects()[0], f"r{step}"
        was_killed = is_killed(partial(gallery.rename, old, new), step)
        with Gallery.open(folder, key_file) as reopened:
            assert reopened.erase_left_out() == []
            assert reopened.subjects() in ([old, "s1"], [new, "s1"])
        if not was_killed:
            break
    assert step > 2 and gallery.verify(new, **capture(0, 1))


def test_updates_bring_a_record_nearer_to_its_subject(gallery):
    person = random_codes(1)[0]
    first, *later = unit(person + 0.6 * random_codes(12, seed=1))
    gallery.store.enroll([Enrolment("a", {"left": first})])
    before = [verify_with(gallery, "a", code).score for code in later[3:]]
    for code in later[:3]:
        update_with(gallery, "a", code)
    after = [verify_with(gallery, "a", code).score for code in later[3:]]
    assert np.mean(after) > np.mean(before) + 0.03


def test_updates_cannot_walk_a_record_over_to_another_person(gallery):
    """Each step is a blend of the two people, a little further on, and is repeated."""
    own, other = random_codes(2, seed=2)
    gallery.store.enroll([Enrolment("a", {"left": own})])
    taken = 0
    with pytest.raises(errors.MismatchError):
        for share in np.linspace(0.1, 1, 10).repeat(3):
            update_with(gallery, "a", unit((1 - share) * own + share * other))
            taken += 1
    assert taken >= 9
    assert not verify_with(gallery, "a", other)
    assert verify_with(gallery, "a", own).score > 0.9


@both_kinds
def test_identify_takes_both_eyes(gallery):
    found = gallery.identify(**both_eyes(1, 1))
    assert [candidate.subject for candidate in found.candidates] == ["s1", "s0"]
    assert found.subject == "s1"
    assert not gallery.identify(face=capture(0)["face"], iris=both_eyes(2)["iris"])


def test_a_second_eye_s_chance_is_paid_for_by_higher_thresholds(gallery, monkeypatch):
    """A score that is just enough with one eye names nobody with two."""
    rule = gallery.store.pack.rule
    score = gallery.identify(**capture(0, 1)).candidates[0].score
    rates = [1e-5, 1e-4]
    fused = [score + 0.1, score - 0.001]
    edge = type(rule)(rates, [0, 0], [0, 0], fused)
    monkeypatch.setattr(gallery.store.pack, "rule", edge)
    monkeypatch.setattr(gallery.store.pack, "margins", type(gallery.store.pack.margins)())
    assert gallery.identify(**capture(0, 1))
    assert not gallery.identify(**both_eyes(0, 1))


def test_one_image_is_not_both_eyes(gallery):
    face, iris = capture(2).values()
    twice = {"face": face, "iris": {"left": iris, "right": iris.copy()}}
    for call in (gallery.identify, partial(gallery.enroll, "s2")):
        with pytest.raises(errors.CaptureError, match="both the left and the right"):
            call(**twice)
    gallery.enroll("s2", face=face, iris=iris, eye="left")
    with pytest.raises(errors.SubjectExistsError, match="this very eye"):
        gallery.enroll("s2", face=face, iris=iris, eye="right")
