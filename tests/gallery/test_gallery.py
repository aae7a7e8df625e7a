import io
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import both_kinds, capture
from PIL import Image

from veilface import CaptureError, Gallery, VeilfaceError
from veilface.errors import GalleryError, KeyFileError, SubjectExistsError, UnknownSubjectError
from veilface.gallery.stores import lookalikes
from veilface.gallery.stores.store import Enrolment


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)), float)


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())


@both_kinds
def test_a_match_needs_both_traits(gallery):
    own, other = capture(0, 1), capture(2, 1)
    result = gallery.verify("s0", **own)
    assert result.match and result
    assert result.score == pytest.approx((result.face_score + result.iris_score) / 2, abs=1e-6)
    assert not gallery.verify("s0", **other)
    assert not gallery.verify("s0", face=own["face"], iris=other["iris"])
    assert not gallery.verify("s0", face=other["face"], iris=own["iris"])


@both_kinds
def test_identify_names_the_enrolled_and_nobody_else(gallery):
    found = gallery.identify(**capture(1, 1))
    assert found.subject == "s1"
    assert [candidate.subject for candidate in found.candidates] == ["s1", "s0"]
    assert found.candidates[0].score == pytest.approx(
        gallery.verify("s1", **capture(1, 1)).score, abs=1e-3
    )
    stranger = gallery.identify(**capture(2))
    assert stranger.subject is None and not stranger


@both_kinds
def test_identify_in_an_empty_gallery(folder, key_file, encrypted):
    with Gallery.create(folder, key_file, encrypted=encrypted) as gallery:
        assert gallery.identify(**capture(0)).candidates == ()
        assert gallery.subjects() == []


@both_kinds
def test_an_open_gallery_sees_what_another_writes(gallery, folder, key_file):
    assert gallery.identify(**capture(0, 1)).subject == "s0"
    with Gallery.open(folder, key_file) as other:
        other.remove("s0")
        other.enroll("s2", **capture(2))
        assert gallery.identify(**capture(0, 1)).subject is None
        other.rotate_key()
    assert gallery.identify(**capture(2, 1)).subject == "s2"
    assert gallery.subjects() == ["s1", "s2"]


@both_kinds
def test_threads_share_a_gallery(gallery):
    def work(number):
        gallery.enroll(f"t{number}", **capture(2), allow_duplicate=True)
        return gallery.identify(**capture(0, 1)).subject

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(12))) == {"s0"}
    assert len(gallery.subjects()) == 14


@both_kinds
def test_enrolling_twice_needs_replace(gallery):
    with pytest.raises(SubjectExistsError, match="replace"):
        gallery.enroll("s0", **capture(2))
    assert gallery.verify("s0", **capture(0, 1))
    gallery.enroll("s0", **capture(2), replace=True)
    assert gallery.verify("s0", **capture(2, 1))
    assert not gallery.verify("s0", **capture(0, 1))


def test_several_samples_must_agree(gallery):
    faces, irises = ([capture(2, n)[trait] for n in range(3)] for trait in ("face", "iris"))
    with pytest.raises(CaptureError, match="face image 4: the face samples disagree"):
        gallery.enroll("s2", face=[*faces, capture(4)["face"]], iris=irises)
    with pytest.raises(CaptureError, match="iris samples disagree"):
        gallery.enroll(
            "s2", face=faces, iris=[*irises[:2], capture(3)["iris"], capture(3, 1)["iris"]]
        )
    gallery.enroll("s2", face=faces, iris=irises)
    assert gallery.verify("s2", **capture(2, 3))


@both_kinds
def test_each_eye_is_a_reference_of_its_own(gallery):
    gallery.enroll("s2", **capture(2, 0, "left"), eye="left")
    assert not gallery.verify("s2", **capture(2, 1, "right"))
    with pytest.raises(UnknownSubjectError, match="right eye"):
        gallery.verify("s2", **capture(2, 1, "right"), eye="right")
    gallery.enroll("s2", **capture(2, 0, "right"), eye="Right")
    assert gallery.verify("s2", **capture(2, 1, "left"))
    assert gallery.identify(**capture(2, 1, "right")).subject == "s2"
    assert not gallery.verify("s2", **capture(2, 1, "right"), eye="left")
    gallery.enroll("s2", **capture(2, 2, "left"), eye="left", replace=True)
    assert gallery.verify("s2", **capture(2, 1, "right"))


@both_kinds
def test_no_eye_is_dropped_unasked(gallery):
    right = capture(0, 0, "right")
    with pytest.raises(SubjectExistsError, match="leave out --replace"):
        gallery.enroll("s0", **right, eye="right", replace=True)
    gallery.enroll("s0", **right, eye="right")
    with pytest.raises(SubjectExistsError, match="two eyes"):
        gallery.enroll("s0", **capture(0, 2), replace=True)
    gallery.enroll("s0", **capture(0, 2), eye="left", replace=True)
    for side in ("left", "right"):
        assert gallery.verify("s0", **capture(0, 1, side), eye=side)


@both_kinds
def test_both_eyes_at_once(gallery):
    irises = {side: capture(2, 0, side)["iris"] for side in ("left", "right")}
    gallery.enroll("s2", face=capture(2)["face"], iris=irises)
    assert all(gallery.verify("s2", **capture(2, 1, side), eye=side) for side in irises)


@both_kinds
def test_a_stranger_cannot_be_added_as_the_other_eye(gallery):
    gallery.enroll("s2", **capture(2), eye="left")
    with pytest.raises(SubjectExistsError, match="does not match"):
        gallery.enroll("s2", **capture(4), eye="right")


def test_the_same_capture_never_gives_the_same_surrogate(gallery):
    code = gallery.store.references("s0").codes["unspecified"]
    gallery.store.enroll([Enrolment("twin", {"left": code, "right": code})])
    first, left, right = (
        pixels(gallery.surrogate(s, eye=e))
        for s, e in [("s0", None), ("twin", "left"), ("twin", "right")]
    )
    assert first.shape == (64, 64, 3)
    assert min(np.abs(first - left).mean(), np.abs(left - right).mean()) > 5


def test_a_probe_surrogate_shares_the_record_s_rotation(gallery):
    assert gallery.probe_surrogate("s0", **capture(0)) == gallery.surrogate("s0")
    assert gallery.probe_surrogate("s0", **capture(1)) not in (
        gallery.surrogate("s0"),
        gallery.surrogate("s1"),
    )


def test_renewals_and_rotations_add_up_no_error(gallery):
    seen, scores = {gallery.surrogate("s0")}, []
    for number in range(100):
        gallery.renew("s0") if number % 10 else gallery.rotate_key()
        seen.add(gallery.surrogate("s0"))
        scores.append(gallery.verify("s0", **capture(0)).score)
    assert len(seen) == 101
    assert np.mean(scores[-20:]) > 0.98
    assert np.mean(scores[-20:]) == pytest.approx(np.mean(scores[:20]), abs=0.003)


def test_removal_and_renewal_erase_the_bytes(gallery, folder):
    gallery.enroll("someone-to-forget", **capture(2))
    pieces = [
        gallery.surrogate(name)[at : at + 24]
        for name in ("someone-to-forget", "s0")
        for at in (100, 6000)
    ]
    assert any(piece in stored_bytes(folder) for piece in pieces)
    gallery.remove("someone-to-forget")
    gallery.renew("s0")
    assert not any(piece in stored_bytes(folder) for piece in [*pieces, b"someone-to-forget"])
    for verb in (gallery.remove, gallery.renew, gallery.surrogate):
        with pytest.raises(UnknownSubjectError):
            verb("someone-to-forget")


@pytest.mark.parametrize(
    "subject", ["../../x", "a'; DROP TABLE records; --", "=1+1", "李 雷", "[red]x", "007"]
)
def test_an_id_is_only_text(gallery, key_file, tmp_path, subject):
    gallery.enroll(subject, **capture(2))
    gallery.export(tmp_path / "export")
    with Gallery.from_export(tmp_path / "copy", tmp_path / "export", key_file) as copy:
        assert copy.subjects() == sorted([subject, "s0", "s1"])


def test_ids_that_look_alike_are_one_subject(gallery):
    gallery.enroll("Zo\u00eb B", **capture(2))
    assert gallery.verify(" Zoe\u0308\u00a0B", **capture(2, 1))


@both_kinds
def test_an_unseen_character_makes_no_second_person(gallery):
    for twin in ("s\u200b0", "\u202es0", "s0\u2060", "s0\ufe0f"):
        with pytest.raises(SubjectExistsError, match="looks like 's0'"):
            gallery.enroll(twin, **capture(2))
    with pytest.raises(VeilfaceError, match="ZERO WIDTH SPACE"):
        gallery.enroll("new\u200bcomer", **capture(2))
    persian = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"  # a name that needs its non-joiner
    gallery.enroll(persian, **capture(2))
    with pytest.raises(SubjectExistsError, match="looks like"):
        gallery.enroll(persian.replace("\u200c", ""), **capture(3))
    gallery.remove(persian)
    gallery.enroll(persian.replace("\u200c", ""), **capture(3))


@both_kinds
def test_a_stored_id_with_an_unseen_character_stays_reachable(gallery, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(lookalikes, "check_new", lambda subject, alike: None)
        gallery.enroll("s\u200b0", **capture(2))
    gallery.enroll("s\u200b0", **capture(3), replace=True)
    assert gallery.verify("s\u200b0", **capture(3, 1))
    gallery.remove("s\u200b0")
    assert gallery.subjects() == ["s0", "s1"]


def test_results_carry_the_quality_that_assess_gives(gallery):
    assessment = gallery.assess(**capture(2))
    expected = assessment.face.quality.score, assessment.iris.quality.score
    assert assessment and min(expected) >= 50
    for result in (
        gallery.enroll("s2", **capture(2)),
        gallery.verify("s2", **capture(2)),
        gallery.identify(**capture(2)),
    ):
        assert (result.face_quality, result.iris_quality) == expected
    blank = gallery.assess(face=Image.new("RGB", (300, 300), "grey"))
    assert not blank and not blank.face.can_probe and blank.face.quality.advice
    assert blank.iris is None


def test_a_gallery_holds_no_training_weights(gallery, folder):
    assert (folder / "model" / "generator.onnx").exists()
    assert not (folder / "model" / "dcgan.safetensors").exists()


@pytest.mark.parametrize("subject", ["", " ", "a\nb", "x" * 257, None, 7, "\ud800"])
def test_unusable_ids(gallery, subject):
    with pytest.raises(VeilfaceError, match="subject id"):
        gallery.enroll(subject, **capture(2))


def test_the_default_key_is_private_and_outside_the_gallery(folder):
    with Gallery.create(folder) as gallery:
        gallery.rotate_key()
        assert not gallery.key_file.is_relative_to(folder)
        assert stat.S_IMODE(gallery.key_file.stat().st_mode) == 0o600
    with Gallery.open(folder) as gallery:
        assert gallery.subjects() == []


def test_create_overwrites_nothing(gallery, folder, key_file, tmp_path):
    key = key_file.read_bytes()
    with pytest.raises(KeyFileError, match="never overwritten"):
        Gallery.create(tmp_path / "second", key_file)
    with pytest.raises(GalleryError, match="already exists"):
        Gallery.create(folder, tmp_path / "second.key")
    with pytest.raises(KeyFileError, match="outside"):
        Gallery.create(tmp_path / "second", tmp_path / "second" / "key")
    assert key_file.read_bytes() == key
    assert not list(tmp_path.glob("second*"))
    assert gallery.subjects() == ["s0", "s1"]


@both_kinds
def test_a_closed_or_absent_gallery(gallery, tmp_path):
    gallery.close()
    with pytest.raises(GalleryError, match="closed"):
        gallery.subjects()
    with pytest.raises(GalleryError, match="not a gallery"):
        Gallery.open(tmp_path / "nowhere")
