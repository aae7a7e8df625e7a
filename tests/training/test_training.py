import json
import os
import shutil

import numpy as np
import pytest
import torch
from conftest import capture, veilface, write_manifest
from torch import nn

from veilface import Gallery
from veilface.demo import synthetic
from veilface.errors import ModelPackError, VeilfaceError
from veilface.experiments.thesis.generators import WEIGHTS
from veilface.face.align import FaceInput
from veilface.face.recogniser import load_recogniser
from veilface.fusion.calibration import fit_rule, non_mated_histograms
from veilface.fusion.code import unit
from veilface.fusion.decision import WRONG_IRIS_LIMIT
from veilface.manifest import Sample, read_manifest
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.training import loop
from veilface.training.data import TrainingData
from veilface.training.export import to_onnx
from veilface.training.optimizer import optimizers


def fit(folder, steps=30, stop_at=2):
    run = loop.Run(folder, seed=1)
    network = nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.Linear(16, 1))

    def step(rng, done):
        if done > stop_at:
            raise KeyboardInterrupt
        inputs = torch.randn(32, 16) + rng.normal()
        loss = (network(inputs) - inputs[:, :1]).square().mean()
        loss.backward()
        return {"loss": loss}

    run.fit("net", network, optimizers(network, 0.02, 0.01), step, steps)
    return network.state_dict()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", stop_at=0.5)
    torch.testing.assert_close(fit(tmp_path / "broken"), fit(tmp_path / "whole"), rtol=0, atol=0)
    assert len((tmp_path / "broken" / "net.log.jsonl").read_text().splitlines()) == 30
    with pytest.raises(VeilfaceError, match="30 steps"):
        fit(tmp_path / "whole", steps=40)


def test_thresholds_hold_on_people_left_out():
    rng = np.random.default_rng(0)

    def codes(count):
        return unit(rng.normal(size=(count, 50)) * np.linspace(2, 0.2, 50))

    names = [str(n) for n in range(150)]
    histograms = non_mated_histograms(codes(150), names, names, rng)
    fmr = np.mean(codes(1000) @ codes(1000).T >= fit_rule(histograms, histograms).iris_threshold())
    assert WRONG_IRIS_LIMIT / 4 < fmr <= WRONG_IRIS_LIMIT


@pytest.fixture(scope="module")
def tiny_manifest(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("tiny"), []
    for subject in range(len(synthetic.PORTRAITS)):
        for number in range(2):
            for trait, image in capture(subject, number).items():
                image.save(path := folder / f"{trait}-{subject}-{number}.png")
                samples.append(Sample(str(subject), trait, path))
    return write_manifest(folder / "people.csv", samples)


@pytest.mark.parametrize(
    ("command", "networks"),
    [
        ("locator", ["face_locator"]),
        ("face", ["face_embedder"]),
        ("segmenter", ["iris_segmenter"]),
        ("iris", ["iris_embedder"]),
        ("generator", ["generator", "reader"]),
    ],
)
def test_each_command_makes_networks_like_the_shipped_ones(
    tiny_manifest, tmp_path, command, networks
):
    finished = veilface("train", command, tiny_manifest, "--run", tmp_path, "--steps", 2)
    assert finished.returncode == 0, finished.stderr
    for name in (f"{network}.onnx" for network in networks):
        assert (tmp_path / name).stat().st_size == pytest.approx(
            (DEFAULT_PACK / name).stat().st_size, rel=0.02
        )


@pytest.mark.parametrize("kind", ["dcgan", "stylegan"])
def test_the_thesis_s_generators_train(tiny_manifest, tmp_path, kind):
    veilface(
        "train",
        "thesis-gan",
        kind,
        tiny_manifest.parent,
        "--run",
        tmp_path,
        "--steps",
        2,
        check=True,
    )
    name = f"plain_{kind}.safetensors"
    assert (tmp_path / name).stat().st_size == (WEIGHTS / name).stat().st_size


def test_too_few_people_for_a_pack(tiny_manifest, tmp_path):
    finished = veilface("train", "pack", tiny_manifest, "--out", tmp_path / "pack")
    assert finished.returncode == 2 and "Too few face images" in finished.stderr
    assert not (tmp_path / "pack").exists()


def test_a_user_s_own_pack(data, folder, key_file, tmp_path):
    training = TrainingData(read_manifest(data / "train.csv").samples)
    assert not {s.subject for s in training.eyes()} & {
        s.subject for s in training.eyes(held_out=True)
    }
    manifest = write_manifest(tmp_path / "own.csv", training.faces()[:250] + training.eyes()[:260])
    (tmp_path / "model").mkdir()
    shutil.copy(DEFAULT_PACK / "face_embedder.onnx", tmp_path / "model")
    own_model = [
        "--face-model",
        tmp_path / "model",
        "--face-dlib-crop",
        "--face-mean",
        0,
        "--face-std",
        1,
    ]
    finished = veilface(
        "train", "pack", manifest, "--out", tmp_path / "pack", "--fine-tune", 4, *own_model
    )
    assert finished.returncode == 0, finished.stderr
    own, default = ModelPack(tmp_path / "pack"), ModelPack()
    for name in ("generator.onnx", "reader.onnx", "pca.safetensors", "thresholds.json"):
        assert own.files[name] != default.files[name]
    veilface("init", folder, "--pack", tmp_path / "pack", "--key-file", key_file, check=True)
    assert (
        json.loads((folder / "model" / "card.json").read_text())["calibration"]["data"] == "own.csv"
    )
    with Gallery.open(folder, key_file) as gallery:
        gallery.enroll("s0", **capture(0))
        assert gallery.verify("s0", **capture(0, 1)) and not gallery.verify("s0", **capture(1))


class ChannelsLast(nn.Module):
    def forward(self, pictures):
        return nn.functional.avg_pool2d(pictures.permute(0, 3, 1, 2), 16).flatten(1)


def test_a_recogniser_declares_its_size_and_layout(tmp_path):
    (tmp_path / "model.onnx").write_bytes(to_onnx(ChannelsLast(), (160, 160, 3)))
    _, face_input = load_recogniser(str(tmp_path), FaceInput(arcface_crop=True))
    assert (face_input.size, face_input.channels_last, face_input.arcface_crop) == (160, True, True)
    (tmp_path / "junk.onnx").write_text("junk")
    with pytest.raises(ModelPackError, match="2 ONNX files"):
        load_recogniser(str(tmp_path), FaceInput())
    with pytest.raises(ModelPackError, match="not a one-file ONNX model"):
        load_recogniser(str(tmp_path / "junk.onnx"), FaceInput())


def test_an_unreachable_hub_model_is_an_error(tiny_manifest, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    finished = veilface(
        "train", "pack", tiny_manifest, "--out", tmp_path / "p", "--face-model", "a/b", env=offline
    )
    assert finished.returncode == 2 and "'a/b'" in finished.stderr and "folder" in finished.stderr
