"""ISO/IEC 19794 records."""

import numpy as np
import pytest
from PIL import Image
from sample_files import face_record, iris_record, saved

from veilface import CaptureError
from veilface.plumbing.images import eyes_in, load_eye, load_face

rng = np.random.default_rng(0)
LEFT, RIGHT = rng.integers(256, size=(2, 48, 64), dtype=np.uint8)
FACE = rng.integers(256, size=(48, 64, 3), dtype=np.uint8)


def jp2(pixels):
    return saved(Image.fromarray(pixels), "JPEG2000")


@pytest.mark.parametrize("quality_blocks", [0, 1, 3])
def test_headers_vary_in_length(quality_blocks):
    for landmarks in (0, 5):
        record = face_record(jp2(FACE), quality_blocks, landmarks)
        assert np.array_equal(load_face(record).pixels, FACE)
    record = iris_record(("left", jp2(LEFT)), quality_blocks=quality_blocks)
    assert np.array_equal(load_eye(record).pixels, LEFT)


def test_a_record_of_two_eyes_is_split():
    record = iris_record(("right", jp2(RIGHT)), ("left", jp2(LEFT)))
    eyes = eyes_in(record)
    assert np.array_equal(load_eye(eyes["left"]).pixels, LEFT)
    assert np.array_equal(load_eye(eyes["right"]).pixels, RIGHT)
    assert load_eye(eyes["right"]).name == "the iris image (right eye)"
    assert eyes_in(record, "left") == {"left": eyes["left"]}
    with pytest.raises(CaptureError, match="both eyes"):
        load_eye(record)


def test_a_side_that_is_given_must_agree_with_the_record():
    picture = jp2(LEFT)
    assert eyes_in(picture) == {None: picture}
    assert eyes_in(picture, "left") == {"left": picture}
    assert list(eyes_in(iris_record((None, picture)))) == [None]
    assert list(eyes_in(iris_record((None, picture)), "right")) == ["right"]
    with pytest.raises(CaptureError, match="given as the right eye, but the record says"):
        eyes_in(iris_record(("left", picture)), "right")


@pytest.mark.parametrize(("properties", "axes"), [(0b0101, ()), (2, 1), (8, 0), (10, (0, 1))])
def test_raw_and_flipped_eyes(properties, axes):
    stored = np.flip(LEFT, axes).tobytes()
    record = iris_record(("left", stored), properties=properties, raw_size=(64, 48))
    assert np.array_equal(load_eye(record).pixels, LEFT)
    assert np.array_equal(load_eye(eyes_in(record)["left"]).pixels, LEFT)


def test_records_that_cannot_be_used():
    eye = iris_record(("left", jp2(LEFT)))
    for record, message in [
        (face_record(jp2(FACE)), "swapped"),
        (b"FIR\x00020\0" + bytes(40), "record of the finger"),
        (eye.replace(b"020", b"010", 1), "2011 edition"),
        (eye[:-1], "truncated"),
        (iris_record(), "no image"),
        (iris_record(("left", jp2(LEFT)), (None, jp2(RIGHT))), "not of others"),
    ]:
        with pytest.raises(CaptureError, match=message):
            load_eye(record)


def test_records_from_another_writer(data):
    cases = data.parent / "cases"
    if not cases.exists():
        pytest.skip(f"no sample records in {cases}")
    assert list(eyes_in(cases / "left-eye.iso")) == ["left"]
    for load, name in [(load_face, "face.iso"), (load_eye, "left-eye.iso")]:
        record = (cases / name).read_bytes()
        image = record[record.index(b"\0\0\0\x0cjP  ") :]
        assert np.array_equal(load(record).pixels, load(image).pixels)
