"""The thesis, on synthetic subjects. One full run fills the cache that the other tests start from."""

import csv
import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import distribution

import numpy as np
import pytest
from conftest import veilface
from PIL import Image
from torch import nn

from veilface.experiments.evaluation.cache import Cache
from veilface.experiments.matchers.faces import dlib_matcher
from veilface.face.dlib_faces import DlibFaces
from veilface.packs.pack import DEFAULT_PACK
from veilface.plumbing.images import load_face
from veilface.training.export import to_onnx

pytestmark = pytest.mark.xdist_group("reproduce")
BRISQUE_SVM = distribution("brisque").locate_file("brisque/models/svm.txt")


def reproduce(out, *options, **keywords):
    finished = veilface(
        "reproduce", "--demo", "--tuning-steps", 2, "--out", out, *options, **keywords
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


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
    return shutil.copytree(full_run, tmp_path / "out")


def test_everything_is_written(full_run):
    assert all(
        (full_run / f"fig-4.{n}.{kind}").stat().st_size > 1000
        for n in range(1, 26)
        for kind in ("png", "pdf")
    )
    report, rows = (full_run / "report.html").read_text(), table(full_run, "4.2")
    assert (
        report.count("data:image/png;base64,") == 25
        and "http" not in report.replace("base64", "").split("<figure>")[0]
    )
    assert {row["experiment"] for row in rows} == {"3", "4", "6", "7", "8", "10"}
    assert {row["published_at_fmr_1%"] for row in rows if row["experiment"] == "7"} == {
        "55.6",
        "59.1",
        "",
    }
    assert all(float(row["tmr_at_fmr_1%"]) > 80 for row in table(full_run, "4.1"))
    assert "personal data" in (full_run / "PERSONAL-DATA.txt").read_text()
    assert "torch" in json.loads((full_run / "run.json").read_text())["versions"]


def test_a_script_from_cold_gives_the_same_numbers(full_run, tmp_path):
    script = [
        sys.executable,
        "-m",
        "veilface.experiments.with_pca",
        "--demo",
        "--tuning-steps",
        "2",
        "--out",
        tmp_path,
    ]
    shutil.copytree(full_run / "synthetic", tmp_path / "synthetic")
    subprocess.run(script, check=True, capture_output=True)
    assert table(tmp_path, "4.2") == [
        row for row in table(full_run, "4.2") if row["experiment"] == "7"
    ]
    files = list(tmp_path.glob("scores/*"))
    assert len(files) == 10 and all(
        f.read_text() == (full_run / "scores" / f.name).read_text() for f in files
    )


def test_missing_parts_are_skipped_and_named(out, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    said = reproduce(
        out, "--only", "4.3,quality", "--only", "7", "--open-iris", tmp_path / "absent", env=offline
    )
    for advice in ("make open-iris", "--brisque-svm", "--resnet"):
        assert advice in said and advice in (out / "report.html").read_text()
    assert sorted(path.name for path in out.glob("*.png")) == ["fig-4.1.png", "fig-4.2.png"]
    assert "4.26" in veilface("reproduce", "--demo", "--out", out, "--only", "4.26").stderr


def test_an_external_matcher(out):
    external = ["--only", "1", "--matcher", "external", "--iris-matcher", "external"]
    assert "scores-ID.csv" in reproduce(out, *external) and table(out, "4.1") == []
    for pairs in out.glob("external/pairs-*.csv"):
        rows = list(csv.reader(pairs.read_text().splitlines()))[1:]
        assert Image.open(pairs.parent / rows[0][1]).width > 100
        scores = "".join(f"{probe};{reference};0,5\r\n" for reference, probe in rows)
        pairs.with_name(pairs.name.replace("pairs", "scores")).write_text(
            "Probe;Reference;Score\r\n" + scores, "utf-8-sig"
        )
    assert "Skipped" not in reproduce(out, *external)
    assert set(
        np.loadtxt(out / "scores" / "exp-01-first-set-face-ordinary-face-matcher.txt")[:, 1]
    ) == {0.5}


def test_the_quick_dlib_is_dlib(photos, tmp_path):
    files = sorted(photos.glob("face-*-0.png"))
    own = [DlibFaces().embed(load_face(file).pixels) for file in files]
    assert dlib_matcher(Cache(tmp_path)).embeddings(files) == pytest.approx(
        np.array(own), abs=0.002
    )


class Flat(nn.Module):
    """A generator of 512 numbers that draws no face."""

    def forward(self, latents):
        return latents[:, 509:, None, None].tanh().expand(-1, -1, 300, 300)


def test_a_user_s_generator_and_recogniser(out, tmp_path):
    (tmp_path / "own.onnx").write_bytes(to_onnx(Flat(), (512,)))
    recogniser = [
        "--matcher",
        DEFAULT_PACK / "face_embedder.onnx",
        "--face-dlib-crop",
        "--face-mean",
        0,
        "--face-std",
        1,
    ]
    reproduce(out, "--only", "4", "--generator", f"dcgan={tmp_path / 'own.onnx'}", *recogniser)
    unscored = {row["method"].split()[0]: row["mated_without_score_%"] for row in table(out, "4.2")}
    assert (
        unscored == {"thesis,": "100.0", "veilface": "0.0"}
        and "own.onnx" in (out / "report.html").read_text()
    )
    reproduce(out, "--only", "9", "--matcher", "built-in")
    assert "not independent" in (out / "report.html").read_text()
