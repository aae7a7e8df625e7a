"""The audit, on a part of the test people. Each attack must break a weak scheme, and none the default."""

import json
from importlib import import_module

import numpy as np
import pytest
from conftest import veilface
from hypothesis import given
from hypothesis import strategies as st

from veilface.experiments.audit import RecordKey, Scheme, audit
from veilface.experiments.audit.attacks import guessing, linkage, queries
from veilface.experiments.audit.run import built_in_schemes
from veilface.experiments.datasets import DataSet
from veilface.fusion.code import join, unit
from veilface.manifest import read_manifest
from veilface.service.limits import SUBJECT_LIMITS

pytestmark = pytest.mark.xdist_group("audit")
UNKEYED, ONE_KEY, DEFAULT = (
    "unkeyed surrogate (the thesis)",
    "surrogate, one key for all",
    "veilface default",
)
SMALLER = {
    ("attacks.attributes", "MOST_FACES"): 250,
    ("attacks.linkage", "TRAINING_SUBJECTS"): 120,
    ("people", "PUBLIC_CODES"): 1000,
    ("attacks.reconstruction", "EXAMPLES"): 400,
    ("attacks.reconstruction", "MOST_SUBJECTS"): 6,
}


class Shuffled(Scheme):
    name = "<keyed shuffle>"

    def protect(self, codes, key):
        return codes[:, key.rng().permutation(100)]


@pytest.fixture(scope="module")
def findings(data, open_iris, tmp_path_factory):
    out, training = tmp_path_factory.mktemp("audit"), read_manifest(data / "train.csv").samples
    people = DataSet.of(
        read_manifest(data / "test.csv").samples[:160], training[:400] + training[-300:], seed=0
    )
    with pytest.MonkeyPatch.context() as smaller:
        for name, value in SMALLER.items():
            smaller.setattr(import_module(f"veilface.experiments.audit.{name[0]}"), name[1], value)
        only = ["surrogate", "default", "shuffle"]
        audit(
            people, out, [Shuffled()], only=only, attributes=data / "utkface", open_iris=open_iris
        )
    assert "&lt;keyed shuffle&gt;" in (out / "report.html").read_text()
    return json.loads((out / "audit.json").read_text())


def figures(scheme):
    """One figure for each attack that has no key."""
    images, sex = scheme["gallery"]["images"], scheme["attributes"]["10 renewals"]["sex"]
    return [
        scheme["gallery"]["named"],
        scheme["gallery"]["renewals"]["named"],
        scheme["trained_inverse"]["iamr"]["another sample"]["0.1%"],
        scheme["known_people"]["named"],
        *(images[system]["same sample"]["0.1%"] for system in ("the same system", "dlib")),
        sex,
    ]


def test_each_attack_breaks_a_weak_scheme(findings):
    unkeyed, one_key = findings["schemes"][UNKEYED], findings["schemes"][ONE_KEY]
    assert findings["skipped"] == []
    assert findings["stored_unwrapped_iris"]["same sample"]["0.1%"]["value"] > 0.5
    assert all(figure["low"] > figure["chance"] for figure in figures(unkeyed))
    assert all(test["linkable"] for tests in unkeyed["linkage"].values() for test in tests.values())
    assert (
        one_key["known_people"]["named"]["value"] > 0.9
        and one_key["linkage"]["renewals"]["its own score"]["linkable"]
    )
    assert all(
        attack["1000"]["iamr"]["value"] > 0.9
        for attack in unkeyed["queries"]["exact scores"].values()
    )
    assert (
        findings["passphrases"]["common_found"],
        findings["passphrases"]["random_words_found"],
    ) == (1, 0)


def test_the_default_gives_nothing_away_without_its_key(findings):
    default = findings["schemes"][DEFAULT]
    assert default["accuracy"]["same key"]["value"] > 0.95
    assert all(figure["value"] < figure["chance"] + 0.2 for figure in figures(default))
    assert (
        default["worst_linkage"]["d_sys"]["value"] < 0.04
        and not default["worst_linkage"]["linkable"]
    )
    assert default["key"]["named"]["value"] > 0.9


def test_a_researcher_s_scheme_needs_only_protect(findings):
    scheme = findings["schemes"][Shuffled.name]
    assert scheme["accuracy"]["same key"]["value"] > 0.95 and scheme["key"]["named"]["value"] > 0.9


def test_every_scheme_matches_a_near_code_and_is_inverted_with_its_key(pack):
    rng = np.random.default_rng(0)
    codes = join(*rng.normal(size=(2, 300, 50)))
    near, key = unit(codes + rng.normal(0, 0.03, codes.shape)), RecordKey.new(rng)
    for untuned in built_in_schemes(pack):
        scheme = untuned.candidates(np.stack([codes, near], axis=1))[-1]
        (template,) = scheme.protect(codes[:1], key)
        scores = scheme.matcher(template, key)(near[:50])
        assert scores[0] > scores[1:].max() and scheme.matcher(template, key)(
            near[:1]
        ) == pytest.approx(scores[0], abs=0.002), scheme.name
        for known, recovers in [(key, True), (key.stolen(rng), "token" not in scheme.name)]:
            assert (
                unit(scheme.invert(template, known, near[::-1])) @ codes[0] > 0.4
            ) == recovers, scheme.name


@given(st.sampled_from([(0, 0.0), (2, 0.617), (12, 1.0)]), st.integers(0, 3))
def test_d_sys_of_two_normal_distributions(case, seed):
    (separation, expected), rng = case, np.random.default_rng(seed)
    subjects = np.arange(20).repeat(12)
    noise = np.triu(rng.normal(size=(240, 240)), 1)
    found = linkage.measure(noise + noise.T + separation * (subjects[:, None] == subjects), 20, rng)
    assert found.d_sys.value == pytest.approx(expected, abs=0.07) and found.mated_pairs == 20 * 66
    assert (found.p_value < 0.001) == bool(separation)


def test_a_day_of_queries_is_what_the_service_allows():
    (daily,) = (limit for limit in SUBJECT_LIMITS if limit.seconds == 24 * 60 * 60)
    assert daily.failures == queries.A_DAY


def test_false_accept_bits():
    assert (guessing.bits(0.5), guessing.bits(0.0001), guessing.bits(0)) == (0, 12.8, None)


def test_the_command_names_what_it_skips(tmp_path):
    finished = veilface(
        "audit",
        "--demo",
        "--only",
        "unprotected",
        "--out",
        tmp_path,
        "--open-iris",
        tmp_path / "absent",
    )
    assert finished.returncode == 0, finished.stderr
    assert all(advice in finished.stdout for advice in ("make open-iris", "--attributes"))
