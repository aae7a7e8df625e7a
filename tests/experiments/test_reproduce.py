"""The thesis, on synthetic subjects. One full run fills the cache that other tests start from."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, veilface
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from veilface.cli import app
from veilface.errors import VeilfaceError
from veilface.experiments import with_pca
from veilface.experiments.datasets import DataSet, demo_samples
from veilface.experiments.evaluation.cache import Cache
from veilface.experiments.matchers.faces import dlib_matcher
from veilface.experiments.thesis.study import Options, Study
from veilface.face.dlib_faces import DlibFaces
from veilface.fusion.centring import Centring, LocalCentring
from veilface.fusion.decision import compare
from veilface.packs.samples import probe_of
from veilface.plumbing.images import load_face
from veilface.training.export import to_onnx

pytestmark = pytest.mark.xdist_group("reproduce")
BRISQUE_SVM = distribution("brisque").locate_file("brisque/models/svm.txt")


def arguments(out, *options):
    return ["--demo", "--tuning-steps", "2", "--out", str(out), *map(str, options)]


def reproduce(out, *options):
    command = ["reproduce", *arguments(out, *options)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(out, number):
    with (out / f"table-{number}.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def options(open_iris):
    return ["--open-iris", open_iris, "--brisque-svm", BRISQUE_SVM]


@pytest.fixture(scope="module")
def full_run(tmp_path_factory, options):
    out = tmp_path_factory.mktemp("thesis")
    assert "Skipped" not in reproduce(out, *options)
    return out


@pytest.fixture
def out(full_run, tmp_path):
    """A new folder, with the full run's subjects and cache but none of its results."""
    for name in ("cache", "synthetic"):
        shutil.copytree(full_run / name, tmp_path / "out" / name)
    return tmp_path / "out"


def test_everything_is_written(full_run):
    for number in range(1, 26):
        for kind in ("png", "pdf"):
            assert (full_run / f"fig-4.{number}.{kind}").stat().st_size > 1000
    report = (full_run / "report.html").read_text()
    assert report.count("data:image/png;base64,iVBOR") == 25
    assert "http" not in report.split("<figure>")[0]
    rows = table(full_run, "4.2")
    assert {row["experiment"] for row in rows} == {"3", "4", "6", "7", "8", "10"}
    published = {row["published_at_fmr_1%"] for row in rows if row["experiment"] == "7"}
    assert published == {"55.6", "59.1", ""}
    assert all(float(row["tmr_at_fmr_1%"]) > 80 for row in table(full_run, "4.1"))
    assert "personal data" in (full_run / "PERSONAL-DATA.txt").read_text()
    assert "torch" in json.loads((full_run / "run.json").read_text())["versions"]


def test_the_tables_have_the_manual_s_form(full_run):
    page = (ROOT / "docs" / "thesis.md").read_text()
    blocks = (full_run / "tables.md").read_text().split("\n\n")
    assert len(blocks) == 8
    assert all(block.splitlines()[0] in page for block in blocks)
    rows = [row for row in table(full_run, "4.2") if row["experiment"] == "7"]
    cells = [row["tmr_at_fmr_1%"] for row in rows if row["data"] == "left iris"]
    assert f"| 7. With PCA | left iris | 55.6 | {' | '.join(cells)} |" in blocks[5]


def test_a_script_from_cold_gives_the_same_numbers(full_run, tmp_path):
    shutil.copytree(full_run / "synthetic", tmp_path / "synthetic")
    script = [sys.executable, "-m", "veilface.experiments.with_pca", *arguments(tmp_path)]
    subprocess.run(script, check=True, capture_output=True)
    expected = [row for row in table(full_run, "4.2") if row["experiment"] == "7"]
    assert table(tmp_path, "4.2") == expected
    files = list(tmp_path.glob("scores/*"))
    assert len(files) == 10
    for file in files:
        assert file.read_text() == (full_run / "scores" / file.name).read_text()


def test_a_copied_script_runs_its_own_experiment(out, tmp_path):
    source = Path(with_pca.__file__).read_text().replace('7, "With PCA"', '13, "Mine"')
    (tmp_path / "mine.py").write_text(source)
    command = [sys.executable, tmp_path / "mine.py", *arguments(out)]
    subprocess.run(command, check=True, capture_output=True)
    assert {row["experiment"] for row in table(out, "4.2")} == {"13"}


def test_missing_parts_are_skipped_and_named_and_can_be_added(out, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    options = ["--only", "4.3,quality", "--only", "7", "--open-iris", tmp_path / "absent"]
    said = veilface("reproduce", *arguments(out, *options), env=offline).stdout
    for advice in ("make open-iris", "--brisque-svm", "--resnet"):
        assert advice in said
        assert advice in (out / "report.html").read_text()
    assert sorted(path.name for path in out.glob("*.png")) == ["fig-4.1.png", "fig-4.2.png"]

    rows = table(out, "4.1")
    reproduce(out, "--only", "11", "--brisque-svm", BRISQUE_SVM)
    assert {path.name for path in out.glob("*.png")} == {f"fig-4.{n}.png" for n in (1, 2, 23)}
    assert table(out, "4.1") == rows
    assert len(list(out.glob("scores/*"))) == len(rows) == 4
    with pytest.raises(VeilfaceError, match=r"4\.26"):
        reproduce(out, "--only", "4.26")


def test_the_default_is_scored_as_a_gallery_scores(out):
    """Under a centring that changes every score, which the cached codes must not hide."""
    study = Study(DataSet.of(*demo_samples(out / "synthetic"), 0), out, Options())
    pack = study.pack
    rng = np.random.default_rng(0)
    by_trait = {}
    for trait, length in [("face", pack.shape.face), ("iris", pack.shape.iris)]:
        centres = rng.normal(0, 0.1, (4, length))
        by_trait[trait] = LocalCentring(5 * centres, centres, np.eye(length))
    pack.centring = Centring(pack.shape, by_trait)

    trial = study.trials[0]
    probe = probe_of(pack, *trial.probes[0]).centred
    references = np.array([probe_of(pack, *pair).centred for pair in trial.references])
    expected = compare(probe, references, pack.shape)
    with closing(study.cache):
        assert study.default.scores(trial)[0] == pytest.approx(expected.fused, abs=0.06)
        paths = [face for face, _ in [trial.probes[0], *trial.references]]
        faces = study.default.half_codes("face", paths)
    assert faces[1:] @ faces[0] == pytest.approx(expected.face, abs=1e-4)


def test_an_external_matcher(out):
    external = ["--only", "1", "--matcher", "external", "--iris-matcher", "external"]
    assert "scores-ID.csv" in reproduce(out, *external)
    assert table(out, "4.1") == []
    for pairs in out.glob("external/pairs-*.csv"):
        rows = list(csv.reader(pairs.read_text().splitlines()))[1:]
        assert Image.open(pairs.parent / rows[0][1]).width > 100
        scores = "".join(f"{probe};{reference};0,5\r\n" for reference, probe in rows)
        file = pairs.with_name(pairs.name.replace("pairs", "scores"))
        file.write_text("Probe;Reference;Score\r\n" + scores, "utf-8-sig")
    assert "Skipped" not in reproduce(out, *external)
    scores = np.loadtxt(out / "scores" / "exp-01-first-set-face-ordinary-face-matcher.txt")
    assert set(scores[:, 1]) == {0.5}


def test_the_quick_dlib_is_dlib(photos, tmp_path):
    files = sorted(photos.glob("face-*-0.png"))
    dlib = DlibFaces()
    own = np.array([dlib.embed(load_face(file).pixels) for file in files])
    with closing(Cache(tmp_path)) as cache:
        assert dlib_matcher(cache).embeddings(files) == pytest.approx(own, abs=0.002)


class Flat(nn.Module):
    """A generator of 512 numbers that draws no face."""

    def forward(self, latents):
        return latents[:, 509:, None, None].tanh().expand(-1, -1, 300, 300)


def test_a_user_s_generator_and_recogniser(out, pack, tmp_path):
    (tmp_path / "own.onnx").write_bytes(to_onnx(Flat(), (512,)))
    (tmp_path / "recogniser.onnx").write_bytes(pack.files["face_embedder.onnx"])
    recogniser = ["--matcher", tmp_path / "recogniser.onnx", "--face-dlib-crop"]
    levels = ["--face-mean", 0, "--face-std", 1]
    generator = ["--generator", f"dcgan={tmp_path / 'own.onnx'}"]
    reproduce(out, "--only", "4", *generator, *recogniser, *levels)
    unscored = {row["method"].split()[0]: row["mated_without_score_%"] for row in table(out, "4.2")}
    assert unscored == {"thesis,": "100.0", "veilface": "0.0"}
    assert "own.onnx" in (out / "report.html").read_text()
    reproduce(out, "--only", "9", "--matcher", "built-in")
    assert "not independent" in (out / "report.html").read_text()
