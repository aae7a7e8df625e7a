"""What a gallery learns from people who are more alike than its pack expects."""

import numpy as np
import pytest

from veilface.fusion.code import join, unit
from veilface.fusion.decision import WRONG_FACE_LIMIT, WRONG_IRIS_LIMIT, compare
from veilface.fusion.own_scores import LEAST_PEOPLE, Learned, learn

COMMON_PART = unit(np.random.default_rng(7).normal(size=50))


def people(rng, count, alike_faces=0.0, alike_irises=0.0):
    """Centred codes. Two strangers' halves have a cosine of about `alike`."""

    def halves(alike):
        own = unit(rng.normal(size=(count, 50)))
        return np.sqrt(1 - alike) * own + np.sqrt(alike) * COMMON_PART

    return join(halves(alike_faces), halves(alike_irises))


def passing(pack, learned, trait, strangers, enrolled):
    scores = getattr(compare(strangers, enrolled, pack.shape), trait)
    rules = [learned.rule_for(stranger, pack.rule) for stranger in strangers]
    thresholds = np.array([getattr(rule.thresholds(), trait) for rule in rules])
    return np.mean(scores >= thresholds[:, None])


@pytest.mark.parametrize("count", [LEAST_PEOPLE, 100, 600])
@pytest.mark.parametrize(
    ("trait", "likeness", "limit"),
    [
        ("face", {"alike_faces": 0.4}, WRONG_FACE_LIMIT),
        ("iris", {"alike_irises": 0.35}, WRONG_IRIS_LIMIT),
    ],
)
def test_thresholds_rise_until_the_limit_holds(pack, count, trait, likeness, limit):
    rng = np.random.default_rng(count)
    enrolled, strangers = people(rng, count, **likeness), people(rng, 300, **likeness)
    learned = Learned.from_bytes(learn(enrolled, pack.shape, pack.rule).to_bytes())
    assert passing(pack, Learned(), trait, strangers, enrolled) > 10 * limit
    assert passing(pack, learned, trait, strangers, enrolled) <= limit


def test_a_crowd_within_a_gallery_gets_thresholds_of_its_own(pack):
    rng = np.random.default_rng(0)
    crowd, others = people(rng, 150, alike_faces=0.4), people(rng, 850)
    learned = learn(np.r_[crowd, others], pack.shape, pack.rule)
    assert passing(pack, learned, "face", people(rng, 200, alike_faces=0.4), crowd) <= 0.05
    ordinary = [learned.rule_for(code, pack.rule).face_threshold() for code in people(rng, 200)]
    assert np.median(ordinary) == pytest.approx(pack.rule.face_threshold(), abs=0.01)


@pytest.mark.parametrize("count", [40, 300])
def test_ordinary_people_and_a_few_duplicates_move_nothing(pack, count):
    rng = np.random.default_rng(count)
    enrolled = people(rng, count)
    again = unit(enrolled[: count // 10] + 0.04 * rng.normal(size=(count // 10, 100)))
    assert learn(np.r_[enrolled, again], pack.shape, pack.rule) == Learned()


def test_no_threshold_falls_below_the_pack_s(pack):
    enrolled = people(np.random.default_rng(0), 100, alike_faces=0.4)
    rule = learn(enrolled, pack.shape, pack.rule).rule_for(enrolled[0], pack.rule)
    for score in ("face", "iris", "fused"):
        assert (np.array(getattr(rule, score)) >= getattr(pack.rule, score)).all()
    assert rule.iris_threshold() == pytest.approx(pack.rule.threshold("iris", WRONG_IRIS_LIMIT))
