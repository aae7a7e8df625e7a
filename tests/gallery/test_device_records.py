"""Enrolment takes an eye's side from its ISO/IEC 19794-6 record."""

import pytest
from conftest import capture, write_manifest
from sample_files import iris_record, saved

from veilface.errors import CaptureError, UnknownSubjectError
from veilface.gallery.bulk import enroll_all
from veilface.manifest import Sample, read_manifest


def record_of(subject, *sides):
    eyes = [(side, saved(capture(subject, 0, side)["iris"], "PNG")) for side in sides]
    return iris_record(*eyes)


def test_a_record_names_its_side(gallery):
    samples = {"face": capture(2)["face"], "iris": record_of(2, "left")}
    with pytest.raises(CaptureError, match="the record says it is the left"):
        gallery.enroll("s2", **samples, eye="right")
    gallery.enroll("s2", **samples)
    assert gallery.verify("s2", **capture(2, 1), eye="left")
    with pytest.raises(UnknownSubjectError):
        gallery.verify("s2", **capture(2, 1), eye="right")


def test_a_listed_record_of_two_eyes_enrols_both(gallery, photos, tmp_path):
    (tmp_path / "eyes.iso").write_bytes(record_of(2, "left", "right"))
    rows = [Sample("s2", "face", photos / "face-2-0.png"), Sample("s2", "iris", "eyes.iso")]
    result = enroll_all(gallery, read_manifest(write_manifest(tmp_path / "people.csv", rows)))
    assert (result.enrolled, result.failed) == (["s2"], [])
    for side in ("left", "right"):
        assert gallery.verify("s2", **capture(2, 1, side), eye=side)
