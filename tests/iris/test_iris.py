import numpy as np
import pytest

from veilface import CaptureError, Gallery
from veilface.experiments.evaluation import perturb
from veilface.iris.render import iris_texture, render_eye
from veilface.iris.segment import segment
from veilface.iris.unwrap import IrisInput, unwrap
from veilface.plumbing.images import load_eye


@pytest.fixture(scope="module")
def segmented(pack):
    def segmented(source):
        eye = load_eye(source).pixels
        return eye, segment(pack.networks["iris_segmenter"], eye)

    return segmented


@pytest.fixture(scope="module")
def matches(real_people, tmp_path_factory):
    """Whether an eye image, with the subject's enrolled face, verifies as that subject."""
    folder = tmp_path_factory.mktemp("real")
    with Gallery.create(folder / "gallery", folder / "key") as gallery:
        for number, person in enumerate(real_people[:40]):
            gallery.enroll(
                str(number), face=person.faces[0], iris=[eye_of(person, n) for n in (0, 2)]
            )

        def matches(number, eye):
            try:
                return gallery.verify(
                    str(number), face=real_people[number].faces[0], iris=eye
                ).match
            except CaptureError:
                return False

        yield matches


def eye_of(person, sample):
    return next(iter(person.irises.values()))[sample]


def test_the_iris_decides_and_not_the_eye_around_it(real_people, segmented, matches):
    as_eye_owner, as_iris_owner = [], []
    for number in range(40):
        donor = (number + 11) % 40
        pasted = perturb.paste_iris(
            *segmented(eye_of(real_people[number], 1)), *segmented(eye_of(real_people[donor], 1))
        )
        as_eye_owner.append(matches(number, pasted))
        as_iris_owner.append(matches(donor, pasted))
    assert not any(as_eye_owner)
    assert np.mean(as_iris_owner) >= 0.9


@pytest.mark.parametrize(
    "change",
    [
        perturb.tilt(20),
        perturb.off_axis(40, 45),
        perturb.reframe(130),
        perturb.gamma(1.6),
        perturb.blur_and_noise(1.5, 5),
        perturb.dilate(1.25),
    ],
)
def test_other_cameras(real_people, segmented, matches, change):
    assert (
        np.mean([matches(n, change(*segmented(eye_of(real_people[n], 1)))) for n in range(40)])
        >= 0.9
    )


def test_only_the_iris_reaches_the_embedder(segmented):
    rng = np.random.default_rng(3)
    rendered = render_eye(iris_texture(rng), rng, openness=0.8)
    eye, found = segmented(rendered.pixels)
    pupil, iris, clear = (rendered.maps > 0).transpose(2, 0, 1)
    repainted = np.where(iris & ~pupil & clear, eye, 255 - eye)
    before, after = (unwrap(picture, found, IrisInput()) for picture in (eye, repainted))
    assert not before.texture()[~before.mask].any()
    assert np.mean(np.abs(before.brightness - after.brightness)[before.mask] > 10) < 0.03


@pytest.mark.parametrize("diameter", [100, 150, 250, 400])
@pytest.mark.parametrize("glasses", [False, True])
def test_boundaries_anywhere_in_the_frame(segmented, diameter, glasses):
    radius = diameter / 2
    for rng in (np.random.default_rng([diameter, seed]) for seed in range(6)):
        centre = rng.uniform(radius, np.array([640, 480]) - radius)
        rendered = render_eye(iris_texture(rng), rng, centre=centre, radius=radius, glasses=glasses)
        _, found = segmented(rendered.pixels)
        assert np.linalg.norm(found.iris.centre - centre) < 0.07 * radius
        assert found.iris.radius == pytest.approx(radius, rel=0.05)
        assert found.pupil.radius == pytest.approx(
            np.sqrt(rendered.maps[..., 0].sum() / 255 / np.pi), abs=0.04 * radius
        )


def test_eyes_from_other_sources(data, pack, segmented):
    paths = sorted((data / "other-eyes").glob("*.png"))
    assert len(paths) == 4
    for path in paths:
        eye, found = segmented(path)

        def level(circle, factor, eye=eye):
            x, y = (
                circle.centre
                + factor * (circle.points(np.radians(np.r_[-10:25, 155:190])) - circle.centre)
            ).T
            return np.median(eye[y.astype(int), x.astype(int)])

        assert level(found.pupil, 0.85) + 15 < level(found.pupil, 1.15)
        assert level(found.iris, 0.9) + 15 < level(found.iris, 1.1)
        assert pack.extractor.strip(load_eye(path)).mask.mean() > 0.6
