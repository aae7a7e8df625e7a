"""The whole audit, on a part of the test people. test_attacks.py bounds a leak more tightly."""

import json

import pytest
from conftest import ROOT
from typer.testing import CliRunner

from veilface.cli import app
from veilface.experiments.audit import Scheme, audit, people, run
from veilface.experiments.audit.attacks import attributes, linkage, reconstruction
from veilface.experiments.datasets import DataSet
from veilface.manifest import read_manifest

pytestmark = pytest.mark.xdist_group("audit")
UNKEYED = "unkeyed surrogate (the thesis)"
DEFAULT = "veilface default"


class Shuffled(Scheme):
    name = "<keyed|shuffle>"

    def protect(self, codes, key):
        return codes[:, key.rng().permutation(codes.shape[1])]


def with_planted_label(read):
    """A centred code shows too little of anyone's sex to prove that the attack works."""

    def read_and_plant(*arguments):
        faces = read(*arguments)
        faces.labels["planted"] = faces.codes[:, :25].sum(axis=1) > 0
        return faces

    return read_and_plant


@pytest.fixture(scope="module", autouse=True)
def smaller():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attributes, "MOST_FACES", 250)
        patch.setattr(attributes.Labelled, "read", with_planted_label(attributes.Labelled.read))
        patch.setattr(linkage, "TRAINING_SUBJECTS", 120)
        patch.setattr(people, "PUBLIC_CODES", 1000)
        patch.setattr(reconstruction, "EXAMPLES", 400)
        patch.setattr(reconstruction, "MOST_SUBJECTS", 6)
        yield


@pytest.fixture(scope="module")
def out(data, open_iris, tmp_path_factory):
    out = tmp_path_factory.mktemp("audit")
    measured = read_manifest(data / "test.csv").samples[:160]
    training = read_manifest(data / "train.csv").samples
    audit(
        DataSet.of(measured, training[:400] + training[-300:], seed=0),
        out,
        [Shuffled()],
        only=["unkeyed", "default", "shuffle"],
        attributes=data / "utkface",
        open_iris=open_iris,
    )
    return out


def findings_in(out):
    return json.loads((out / "audit.json").read_text())


def counted_attacks(scheme):
    """One figure for each attack that has no key, and counts the subjects that it breaks."""
    images = scheme["gallery"]["images"]
    return [
        scheme["gallery"]["named"],
        scheme["gallery"]["renewals"]["named"],
        scheme["trained_inverse"]["iamr"]["another sample"]["0.1%"],
        scheme["known_people"]["named"],
        images["the same system"]["same sample"]["0.1%"],
        images["dlib"]["same sample"]["0.1%"],
    ]


def test_each_attack_breaks_a_weak_scheme(out):
    findings = findings_in(out)
    unkeyed = findings["schemes"][UNKEYED]
    assert findings["skipped"] == []
    assert findings["stored_unwrapped_iris"]["same sample"]["0.1%"]["value"] > 0.5
    for figure in [*counted_attacks(unkeyed), unkeyed["attributes"]["10 renewals"]["planted"]]:
        assert figure["low"] > figure["chance"]
    for tests in unkeyed["linkage"].values():
        assert all(test["linkable"] for test in tests.values())
    for attack in unkeyed["queries"]["exact scores"].values():
        assert attack["1000"]["iamr"]["value"] > 0.9
    assert findings["passphrases"]["common_found"] == 1
    assert findings["passphrases"]["random_words_found"] == 0


def test_the_default_gives_nothing_away_without_its_key(out):
    default = findings_in(out)["schemes"][DEFAULT]
    assert default["accuracy"]["same key"]["value"] > 0.95
    for figure in counted_attacks(default):
        assert figure["low"] <= figure["chance"] + 0.005  # which lets one lucky guess pass
    for label in ("sex", "planted"):
        guessed = default["attributes"]["10 renewals"][label]
        standard_error = (guessed["high"] - guessed["low"]) / 3.92
        assert guessed["value"] < guessed["chance"] + 3 * standard_error
    assert default["worst_linkage"]["d_sys"]["value"] < 0.04
    assert not default["worst_linkage"]["linkable"]
    assert default["key"]["named"]["value"] > 0.9


def test_a_researcher_s_scheme_needs_only_protect(out):
    scheme = findings_in(out)["schemes"][Shuffled.name]
    assert scheme["accuracy"]["same key"]["value"] > 0.95
    assert scheme["key"]["named"]["value"] > 0.9
    assert "&lt;keyed|shuffle&gt;" in (out / "report.html").read_text()
    assert r"| \<keyed\|shuffle\> |" in (out / "tables.md").read_text()


def test_the_tables_have_the_manual_s_form(out):
    page = (ROOT / "docs" / "privacy.md").read_text()
    tables = [block for block in (out / "tables.md").read_text().split("\n\n") if block[0] == "|"]
    assert len(tables) == 5
    assert all(table.splitlines()[0] in page for table in tables)
    assert f"| {UNKEYED} | **100** | **100** |" in tables[1]


def test_the_command_names_what_it_skips_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(reconstruction, "EXAMPLES", 120)
    monkeypatch.setattr(reconstruction, "MOST_SUBJECTS", 1)
    monkeypatch.setattr(run, "ENCRYPTED_EXTRA", ("seal", "absent_module"))
    common = ["--demo", "--out", str(tmp_path)]

    def command(*options):
        absent = ["--open-iris", str(tmp_path / "absent")]
        result = CliRunner().invoke(
            app, ["audit", *common, *absent, *options], catch_exceptions=False
        )
        return result.stdout

    said = command("--only", "BioHashing")
    for advice in ("make open-iris", "--attributes", "absent_module"):
        assert advice in said
    first = findings_in(tmp_path)

    command("--only", "unprotected")
    both = findings_in(tmp_path)
    assert list(both["schemes"]) == ["unprotected code", "BioHashing"]
    assert both["schemes"]["BioHashing"]["queries"] == first["schemes"]["BioHashing"]["queries"]

    assert "earlier" in command("--only", "unprotected", "--seed", "1")
    assert list(findings_in(tmp_path)["schemes"]) == ["unprotected code"]
    assert findings_in(tmp_path / "earlier" / "1") == both

    refused = CliRunner().invoke(app, ["reproduce", *common])
    assert "another --out" in str(refused.exception)
