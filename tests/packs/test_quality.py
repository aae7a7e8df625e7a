"""Poor and turned captures, as a gallery's users meet them."""

import json

import cv2
import numpy as np
import pytest
from conftest import capture, veilface
from PIL import Image

from veilface import CaptureError, Gallery
from veilface.experiments.evaluation import spoilers


def spoiled(trait, spoil, subject=0, number=1):
    return spoil(np.asarray(capture(subject, number)[trait]))


def grey_disc(eye):
    drawing = np.full_like(eye, 200)
    cv2.circle(drawing, (320, 240), 110, 110, -1)
    return cv2.circle(drawing, (320, 240), 40, 10, -1)


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    with Gallery.create(folder / "gallery", folder / "key") as gallery:
        gallery.enroll("s0", **capture(0))
        yield gallery


def test_good_captures_score_well_in_every_part(enrolled):
    assessment = enrolled.assess(**capture(0, 1))
    assert assessment
    assert {"sharpness", "exposure", "size", "pose"} <= set(assessment.face.quality.parts)
    assert {"sharpness", "usable_area", "gaze"} <= set(assessment.iris.quality.parts)
    result = enrolled.verify("s0", **capture(0, 1))
    assert result.face_quality == assessment.face.quality.score >= 70
    assert result.iris_quality == assessment.iris.quality.score >= 70


@pytest.mark.parametrize(
    ("trait", "spoil", "advice"),
    [
        ("iris", spoilers.blur(9), "hold still"),
        ("iris", spoilers.blur(9, noise=8), "hold still"),
        ("iris", spoilers.straight_shake(51, 30), "hold still"),
        ("iris", grey_disc, "no iris found|drawn|blurred"),
        ("face", spoilers.blur(5), "hold still"),
        ("face", spoilers.band(0.52, 1, 215), "mask|no face found"),
    ],
)
def test_a_poor_capture_is_refused_with_advice(enrolled, trait, spoil, advice):
    poor = capture(0, 1) | {trait: spoiled(trait, spoil)}
    with pytest.raises(CaptureError, match=f"the {trait} image: .*({advice})"):
        enrolled.enroll("new", **poor)
    with pytest.raises(CaptureError, match=advice):
        enrolled.verify("s0", **poor)
    verdict = getattr(enrolled.assess(**poor), trait)
    assert not verdict.can_probe and not verdict.can_enroll
    assert enrolled.subjects() == ["s0"]


def test_enrolment_asks_more_than_a_probe(enrolled):
    eyes = [spoiled("iris", spoilers.blur(sigma)) for sigma in np.arange(1, 9, 0.25)]
    verdicts = [enrolled.assess(iris=eye).iris for eye in eyes]
    between = [eye for eye, v in zip(eyes, verdicts, strict=True) if v.can_probe > v.can_enroll]
    probed = enrolled.verify("s0", face=capture(0, 1)["face"], iris=between[0])
    assert 30 <= probed.iris_quality < 50
    with pytest.raises(CaptureError, match="50 is needed"):
        enrolled.enroll("new", face=capture(0, 1)["face"], iris=between[0])


def test_of_several_samples_the_poor_ones_are_dropped(gallery):
    eyes = [spoiled("iris", spoilers.blur(9), subject=2), capture(2)["iris"]]
    accepted = gallery.enroll("s2", face=capture(2)["face"], iris=eyes)
    (dropped,) = accepted.dropped
    assert dropped.startswith("iris image 1: ") and accepted.iris_quality >= 70
    assert gallery.verify("s2", **capture(2, 1))


def test_an_eye_from_a_portrait_is_refused_in_colour_and_in_grey(enrolled):
    for subject in range(6):
        portrait = capture(subject)["face"]
        side = portrait.width
        eye = portrait.crop((0.28 * side, 0.4 * side, 0.48 * side, 0.55 * side))
        enlarged = eye.resize((640, 480), Image.Resampling.BICUBIC)
        assert not enrolled.assess(iris=enlarged).iris.can_probe
        assert not enrolled.assess(iris=enlarged.convert("L")).iris.can_probe


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("trait", ["face", "iris"])
def test_a_capture_on_its_side_or_upside_down_matches(enrolled, trait, turns):
    for subject in (0, 1):
        turned = np.rot90(np.asarray(capture(subject, 1)[trait]), turns)
        result = enrolled.verify("s0", **capture(0, 1) | {trait: turned})
        assert result.match == (subject == 0)


def test_inspect_gives_the_scores_and_the_advice(photos, tmp_path):
    Image.fromarray(spoiled("iris", spoilers.blur(9))).save(tmp_path / "blurred.png")
    images = "--face", photos / "face-0-0.png", "--iris", tmp_path / "blurred.png"
    finished = veilface("inspect", *images, "--out", tmp_path / "seen.png", "--json")
    findings = json.loads(finished.stdout)
    assert finished.returncode == 1
    assert findings["quality"]["face"]["can_enroll"]
    assert findings["quality"]["iris"]["quality"]["parts"]["sharpness"] < 30
    assert "hold still" in findings["refusals"]["iris"]


def test_other_cameras_stay_usable(data, enrolled):
    for eye in (data / "other-eyes").glob("*.png"):
        assert enrolled.assess(iris=eye), eye
    verdicts = [enrolled.assess(face=face).face for face in (data / "orl").glob("s*/*.pgm")]
    assert all(verdict.can_probe for verdict in verdicts)
    assert np.mean([verdict.can_enroll for verdict in verdicts]) >= 0.99


def test_a_half_closed_eye_is_not_enrolled(data, enrolled):
    with pytest.raises(CaptureError, match="open it wider"):
        enrolled.enroll("new", face=capture(1)["face"], iris=data / "iitd" / "095" / "01_L.jpg")
