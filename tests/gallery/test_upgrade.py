"""A gallery's thresholds follow its own people, and it can move to another pack."""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from conftest import both_kinds, capture, command
from galleries import altered_pack, give_centring, is_killed, relabelled

from veilface import Gallery, errors
from veilface.fusion.code import join, unit
from veilface.gallery.stores.store import Enrolment
from veilface.packs.pack import DEFAULT_PACK, ModelPack


@pytest.fixture(params=["folder", "encrypted", "postgresql"])
def place(request, folder, key_file):
    """Of each kind of gallery, with s0 in it."""
    place = request.getfixturevalue("postgres_url") if request.param == "postgresql" else folder
    with Gallery.create(place, key_file, encrypted=request.param == "encrypted") as gallery:
        gallery.enroll("s0", **capture(0))
    return place


def unreachable_thresholds(pack):
    thresholds = json.loads(pack.files["thresholds.json"])
    thresholds["face"] = [1.5] * len(thresholds["face"])
    return {"thresholds.json": json.dumps(thresholds).encode()}


def crowd_like(face, count, pack):
    """People whose faces are all much like this one."""
    rng = np.random.default_rng(0)
    faces = face + 0.2 * unit(rng.normal(size=(count, pack.shape.face)))
    codes = join(faces, rng.normal(size=(count, pack.shape.iris)))
    return [Enrolment(f"c{number}", {"left": code}) for number, code in enumerate(codes)]


def barely_passing(face, pack):
    """Another face, which passes for this one under the pack's threshold."""
    away = unit(np.random.default_rng(1).normal(size=pack.shape.face))
    faces = unit(face + np.linspace(0, 5, 200)[:, None] * away)
    scores = pack.centring.half("face", faces) @ pack.centring.half("face", face)
    return faces[np.abs(scores - pack.rule.face_threshold() - 0.2).argmin()]


def test_thresholds_rise_among_people_who_look_alike(place, key_file, pack):
    face = pack.face_code(capture(2)["face"])
    code = join(barely_passing(face, pack), pack.iris_code(capture(2)["iris"]))
    with Gallery.open(place, key_file) as gallery, Gallery.open(place, key_file) as other:
        gallery.store.enroll([Enrolment("lookalike", {"left": code})])
        assert other.verify("lookalike", **capture(2))
        assert other.identify(**capture(2)).subject == "lookalike"
        gallery.store.enroll(crowd_like(face, 60, pack))
        assert not other.verify("lookalike", **capture(2))
        assert other.identify(**capture(2)).subject is None
        gallery.rotate_key()
        assert not other.verify("lookalike", **capture(2))
        assert other.verify("s0", **capture(0))


@both_kinds
def test_what_was_learned_cannot_be_taken_away(gallery, folder, key_file, pack):
    gallery.store.enroll(crowd_like(pack.face_code(capture(2)["face"]), 60, pack))
    with closing(sqlite3.connect(next(folder.glob("*.sqlite")))) as connection, connection:
        assert b"rates" not in connection.execute("SELECT sealed FROM learned").fetchone()[0]
        connection.execute("DELETE FROM learned")
    with Gallery.open(folder, key_file) as reopened:
        with pytest.raises(errors.EditedError, match="learned"):
            reopened.verify("s0", **capture(0))
        reopened.upgrade()
        assert reopened.verify("s0", **capture(0))


def test_other_thresholds_reach_every_open_gallery(place, key_file, pack, tmp_path):
    strict = altered_pack(pack, tmp_path / "strict", unreachable_thresholds(pack))
    with Gallery.open(place, key_file) as other:
        assert other.verify("s0", **capture(0, 1))
        assert command("upgrade", place, "--pack", strict, "--key-file", key_file).returncode == 0
        assert not other.verify("s0", **capture(0, 1))
        assert not other.identify(**capture(0, 1))
        other.upgrade(altered_pack(pack, tmp_path / "as before", {}))
    with Gallery.open(place, key_file) as gallery:
        assert gallery.verify("s0", **capture(0, 1))


def test_another_centring_reaches_those_enrolled(place, key_file, pack, tmp_path, monkeypatch):
    def face_scores(gallery):
        searched = gallery.identify(**capture(2)).candidates[0]
        return [searched.face_score, gallery.verify("s0", **capture(2)).face_score]

    own, probe, third = (pack.face_code(capture(subject)["face"]) for subject in (0, 2, 3))
    other_pack = altered_pack(pack, tmp_path / "pack", {})
    centred = give_centring(monkeypatch, ModelPack(other_pack).digest, third)
    expected = [centred(own) @ centred(probe)] * 2
    with Gallery.open(place, key_file) as gallery, Gallery.open(place, key_file) as other:
        before = face_scores(other)
        assert before != pytest.approx(expected, abs=0.2)
        gallery.upgrade(other_pack)
        assert face_scores(other) == pytest.approx(expected, abs=0.06)
        other.upgrade(DEFAULT_PACK)
        assert face_scores(gallery) == pytest.approx(before, abs=0.002)


def test_another_generator_redraws_everyone(gallery, key_file, pack, tmp_path):
    token = tmp_path / "s2.token"
    gallery.enroll("s2", **capture(2), token=token)
    gallery.export(tmp_path / "before")
    gallery.remove("s1")
    picture = gallery.surrogate("s0")
    gallery.upgrade(altered_pack(pack, tmp_path / "pack", relabelled(pack, "generator")))
    assert gallery.surrogate("s0") != picture
    with pytest.raises(errors.StaleRecordError, match="'s1'"):
        gallery.import_records(tmp_path / "before")
    gallery.export(tmp_path / "after")
    with Gallery.from_export(tmp_path / "copy", tmp_path / "after", key_file) as copy:
        assert copy.subjects() == ["s0", "s2"]
        assert copy.identify(**capture(0, 1)).subject == "s0"
        assert copy.verify("s2", **capture(2, 1), token=token)


def test_another_embedder_is_refused(gallery, pack, tmp_path):
    other = altered_pack(pack, tmp_path / "pack", relabelled(pack, "face_embedder"))
    with pytest.raises(errors.ModelPackError, match="face_embedder"):
        gallery.upgrade(other)
    assert gallery.verify("s0", **capture(0, 1))


@both_kinds
def test_a_killed_upgrade_loses_nothing(gallery, folder, key_file, pack, tmp_path):
    new_pack = altered_pack(pack, tmp_path / "pack", relabelled(pack, "generator"))
    for step in itertools.count(1):
        copy = shutil.copytree(folder, tmp_path / "copy")
        if not is_killed(lambda: Gallery.open(tmp_path / "copy", key_file).upgrade(new_pack), step):
            break
        with Gallery.open(copy, key_file) as survivor:
            assert survivor.identify(**capture(1, 1)).subject == "s1"
            survivor.upgrade(new_pack)
            assert survivor.verify("s0", **capture(0, 1))
        assert [path.name for path in copy.glob("model*")] == ["model"]
        shutil.rmtree(copy)
    assert step > 3
