"""The limits within groups and on poor captures, with the default pack and the first release's."""

from contextlib import suppress

import numpy as np
import pytest
from conftest import ROOT

from veilface import CaptureError
from veilface.experiments.evaluation import spoilers
from veilface.fusion.decision import WRONG_FACE_LIMIT, WRONG_IRIS_LIMIT
from veilface.manifest import images_in
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.plumbing.images import load_eye, load_face
from veilface.plumbing.quality import LEAST_TO_ENROL, LEAST_TO_PROBE
from veilface.training.data import TrainingData, members

PACKS = {"default": DEFAULT_PACK, "first release": ROOT / "tests/format-1/gallery/model"}


@pytest.fixture(scope="module", params=PACKS)
def pack(request):
    return ModelPack(PACKS[request.param])


@pytest.fixture(scope="module")
def photos_of(data):
    """A group's photos that nothing was trained or calibrated on."""
    held_out = TrainingData([], images_in(data / "utkface"), images_in(data / "utkface-more"))
    shots = held_out.checking_shots()
    return lambda group, count: [shots[n].path for n in members(shots)[group][:count]]


def strangers_passing(pack, trait, images):
    """The share of all pairs of these different people's images in which the trait passes."""
    found = []
    for image in images:
        with suppress(CaptureError):
            found.append(pack.encode(trait, image, LEAST_TO_PROBE))
    if len(found) < 2:
        return 0
    codes = pack.centring.half(trait, np.array([own.code for own in found]))
    qualities = np.array([own.quality.score for own in found])
    rules = [pack.margins.applied(pack.rule, quality, quality) for quality in qualities]
    thresholds = np.array([getattr(rule.thresholds(), trait) for rule in rules])
    was_enrolled = (qualities >= LEAST_TO_ENROL) | (pack.card["format"] == 1)
    passes = (codes @ codes.T >= thresholds[:, None]) & was_enrolled
    np.fill_diagonal(passes, False)
    return passes.sum() / (len(images) * (len(images) - 1))


@pytest.mark.parametrize("group", ["Asian women under 35", "Black men", "Indian women"])
def test_a_stranger_s_face_of_the_same_group(pack, photos_of, group):
    assert 0 < strangers_passing(pack, "face", photos_of(group, 100)) <= WRONG_FACE_LIMIT


@pytest.mark.parametrize("spoil", [spoilers.blur(3), spoilers.band(0.2, 0.38, 15)])
def test_two_poor_faces(pack, photos_of, spoil):
    photos = [spoil(load_face(path).pixels) for path in photos_of("Asian women", 40)]
    assert strangers_passing(pack, "face", photos) <= WRONG_FACE_LIMIT


@pytest.mark.parametrize("spoil", [spoilers.blur(6), spoilers.straight_shake(31, 0)])
def test_two_poor_eyes(pack, real_people, spoil):
    paths = [paths[1] for person in real_people[:70] for paths in person.irises.values()]
    eyes = [spoil(load_eye(path).pixels) for path in paths]
    assert strangers_passing(pack, "iris", eyes) <= WRONG_IRIS_LIMIT
