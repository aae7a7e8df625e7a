"""The schemes and the attacks, on made-up codes, which allow many more subjects than images do."""

import galois
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from veilface.experiments.audit import RecordKey, Scheme
from veilface.experiments.audit.attacks import guessing, inversion, linkage, queries
from veilface.experiments.audit.people import Cohort
from veilface.experiments.audit.run import built_in_schemes
from veilface.experiments.audit.schemes.fuzzy import FuzzyCommitment
from veilface.experiments.audit.schemes.hashing import BioHashing, IndexOfMax, WinnerTakesAll
from veilface.experiments.audit.schemes.learned import SecureTriplet
from veilface.experiments.audit.target import Target
from veilface.experiments.datasets import Subject
from veilface.fusion.code import CodeShape, join, unit
from veilface.fusion.rotation import rotation
from veilface.service.limits import SUBJECT_LIMITS

SUBJECTS = 200
MOST_BY_LUCK = 5 / SUBJECTS  # chance names one subject, and over five once in 1,800 runs
FEW_STEPS = 20  # of training


def random_codes(count, shape, rng):
    return join(rng.normal(size=(count, shape.face)), rng.normal(size=(count, shape.iris)))


def cohort_of(count, shape, rng):
    def two_captures(half):
        return unit(half + rng.normal(0, 0.05, (2, len(half))))

    faces, irises = shape.halves(random_codes(count, shape, rng))
    subjects = [Subject(str(n), [], [], "left", str(n)) for n in range(count)]
    return Cohort(subjects, list(map(two_captures, faces)), list(map(two_captures, irises)))


def scheme_named(name, pack):
    (scheme,) = (scheme for scheme in built_in_schemes(pack) if scheme.name == name)
    return scheme


def named_without_the_key(scheme, shape):
    """The share of subjects that each attack on a stolen gallery names."""
    rng = np.random.default_rng(0)
    target = Target(scheme, cohort_of(SUBJECTS, shape, rng), rng)
    public = random_codes(1000, shape, rng)
    invert = inversion.trained_inverse(target, public)
    by_count, _ = inversion.with_more_templates(target, invert, invert(target.stored))
    return {
        "one template": by_count[1].value,
        "renewals": by_count[inversion.MOST_TEMPLATES].value,
        "known people": target.named(inversion.from_known_people(target, public)).value,
    }


class Leaky(Scheme):
    """Each record has its own rotation, except that one in four has none."""

    name = "leaky"

    def protect(self, codes, key):
        if key.salt[0] < 64:
            return codes
        return codes @ rotation(key.rng().bytes(32), codes.shape[1])


def test_the_default_names_no_more_than_luck_where_a_leak_would_show(pack):
    leaked = named_without_the_key(Leaky(), pack.shape)
    assert min(leaked.values()) > MOST_BY_LUCK, leaked
    named = named_without_the_key(scheme_named("veilface default", pack), pack.shape)
    assert max(named.values()) <= MOST_BY_LUCK, named


def test_one_key_for_all_falls_to_known_people_and_to_linkage(pack, monkeypatch):
    monkeypatch.setattr(linkage, "TRAINING_SUBJECTS", 30)
    rng = np.random.default_rng(0)
    cohort = cohort_of(20, pack.shape, rng)
    target = Target(scheme_named("surrogate, one key for all", pack), cohort, rng)
    guesses = inversion.from_known_people(target, random_codes(300, pack.shape, rng))
    assert target.named(guesses).value > 0.9
    tests = linkage.linkage(target, cohort, least_pairs=100)
    assert tests["renewals"]["its own score"].p_value < 0.001
    assert tests["galleries"]["its own score"].p_value > 0.001


def check_matches_and_inverts(untuned, shape):
    rng = np.random.default_rng(0)
    codes = random_codes(300, shape, rng)
    near = unit(codes + rng.normal(0, 0.03, codes.shape))
    key = RecordKey.new(rng)
    scheme = untuned.candidates(np.stack([codes, near], axis=1))[-1]
    (template,) = scheme.protect(codes[:1], key)
    match = scheme.matcher(template, key)
    scores = match(near[:50])
    assert scores[0] > scores[1:].max(), scheme.name
    assert match(near[:1]) == pytest.approx(scores[0], abs=0.002), scheme.name

    def is_recovered_with(known):
        return unit(scheme.invert(template, known, near[::-1])) @ codes[0] > 0.4

    assert is_recovered_with(key), scheme.name
    assert is_recovered_with(key.stolen(rng)) == ("token" not in scheme.name), scheme.name


def test_every_scheme_matches_a_near_code_and_is_inverted_with_its_key(pack):
    # The vault's field. For a few decodings, compiling its arithmetic takes far longer.
    polynomial = galois.matlab_primitive_poly(2, 6)
    galois.GF(2**6, irreducible_poly=polynomial, compile="python-calculate")
    for scheme in built_in_schemes(pack):
        is_learned = isinstance(scheme, SecureTriplet)
        check_matches_and_inverts(SecureTriplet(FEW_STEPS) if is_learned else scheme, pack.shape)


def test_schemes_and_queries_take_a_code_of_another_shape():
    shape = CodeShape(30, 40)
    learned = SecureTriplet(FEW_STEPS)
    for scheme in [BioHashing(), IndexOfMax(), WinnerTakesAll(), FuzzyCommitment(), learned]:
        check_matches_and_inverts(scheme, shape)
    rng = np.random.default_rng(0)
    target = Target(Leaky(), cohort_of(4, shape, rng), rng)
    found = queries.queries(target, random_codes(1000, shape, rng))
    assert found["exact scores"]["solving"][1000]["named"].value == 1


@given(st.sampled_from([(0, 0.0), (2, 0.617), (12, 1.0)]), st.integers(0, 3))
def test_d_sys_of_two_normal_distributions(case, seed):
    separation, expected = case
    rng = np.random.default_rng(seed)
    subjects = np.arange(20).repeat(12)
    noise = np.triu(rng.normal(size=(240, 240)), 1)
    found = linkage.measure(noise + noise.T + separation * (subjects[:, None] == subjects), 20, rng)
    assert found.d_sys.value == pytest.approx(expected, abs=0.07)
    assert found.mated_pairs == 20 * 66
    assert (found.p_value < 0.001) == bool(separation)


def test_a_day_of_queries_is_what_the_service_allows():
    (daily,) = (limit for limit in SUBJECT_LIMITS if limit.seconds == 24 * 60 * 60)
    assert daily.failures == queries.A_DAY


def test_false_accept_bits():
    assert (guessing.bits(0.5), guessing.bits(0.0001), guessing.bits(0)) == (0, 12.8, None)
