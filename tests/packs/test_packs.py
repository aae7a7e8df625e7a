"""What a pack's card states, and what becomes of packs in format 1."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from conftest import ROOT, both_kinds, capture
from PIL import Image
from torch import nn

from veilface import Gallery
from veilface.errors import ModelPackError, NewerFormatError
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.training.export import to_onnx

FORMAT_1 = ROOT / "tests" / "format-1" / "gallery" / "model"


def edited(source, folder, files=(), **card_changes):
    """A copy of a pack with these files and fields changed, and checksums to suit."""
    shutil.copytree(source, folder)
    card = json.loads((folder / "card.json").read_text()) | card_changes
    for name, content in dict(files).items():
        (folder / name).write_bytes(content)
        card["sha256"][name] = hashlib.sha256(content).hexdigest()
    (folder / "card.json").write_text(json.dumps(card))
    return folder


def linear_generator_and_reader(length, size):
    axes = torch.linalg.qr(torch.randn(3 * size * size, length)).Q
    drawing, reading = nn.Linear(length, len(axes)), nn.Linear(len(axes), length)
    drawing.load_state_dict({"weight": 500 * axes, "bias": torch.full([len(axes)], 128.0)})
    reading.load_state_dict({"weight": axes.T / 500, "bias": -128 / 500 * axes.sum(0)})
    generator = nn.Sequential(drawing, nn.Unflatten(1, (3, size, size)))
    reader = nn.Sequential(nn.Flatten(), reading)
    return {
        "generator.onnx": to_onnx(generator, (length,)),
        "reader.onnx": to_onnx(reader, (3, size, size)),
    }


@pytest.fixture(scope="module")
def small_pack(tmp_path_factory):
    """30 numbers for the face and 41 for the iris, in a surrogate of 32x32."""
    pca = safetensors.numpy.load_file(DEFAULT_PACK / "pca.safetensors")
    for name, length in {"face_basis": 30, "iris_basis": 41}.items():
        pca[name] = np.ascontiguousarray(pca[name][:, :length])
    files = linear_generator_and_reader(71, 32) | {
        "pca.safetensors": safetensors.numpy.save(pca),
        "centring.safetensors": safetensors.numpy.save({}),
    }
    folder = tmp_path_factory.mktemp("small") / "pack"
    return edited(DEFAULT_PACK, folder, files, code={"face": 30, "iris": 41}, surrogate_size=32)


@both_kinds
def test_the_lengths_and_the_surrogate_s_size_are_the_pack_s(
    small_pack, folder, key_file, encrypted
):
    with Gallery.create(folder, key_file, pack=small_pack, encrypted=encrypted) as gallery:
        gallery.enroll("s0", **capture(0))
        gallery.enroll("s1", **capture(1))
        gallery.rotate_key()
        assert gallery.verify("s0", **capture(0, 1)) and not gallery.verify("s0", **capture(1, 1))
        assert gallery.identify(**capture(1, 1)).subject == "s1"
        if not encrypted:
            gallery.export(folder.with_name("export"))
            assert Image.open(next(folder.with_name("export").glob("*/*.png"))).size == (32, 32)


def test_the_iris_s_margins_are_the_pack_s(pack, tmp_path):
    wider = pack.card["iris_input"] | {"inner": 0.0, "outer": 0.95}
    other = ModelPack(edited(DEFAULT_PACK, tmp_path / "pack", iris_input=wider))
    assert 0.5 < other.iris_code(capture(0)["iris"]) @ pack.iris_code(capture(0)["iris"]) < 0.98
    with pytest.raises(ModelPackError, match="differs in iris_input"):
        other.check_can_replace(pack)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"format": 3}, NewerFormatError, "format 3"),
        ({"code": {"face": 40, "iris": 60}}, ModelPackError, "lengths that its card states"),
        ({"iris_input": {"depth": 1}}, ModelPackError, "malformed"),
    ],
)
def test_a_card_that_cannot_be_followed(tmp_path, changes, error, message):
    with pytest.raises(error, match=message):
        ModelPack(edited(DEFAULT_PACK, tmp_path / "pack", **changes))


def test_the_first_release_s_pack_gains_a_centring_and_keeps_raised_thresholds(tmp_path):
    assert set(ModelPack(FORMAT_1).centring.by_trait) == {"face", "iris"}
    thresholds = json.loads((FORMAT_1 / "thresholds.json").read_text())
    thresholds["face"] = [max(0.8, value) for value in thresholds["face"]]
    raised = edited(
        FORMAT_1, tmp_path / "pack", {"thresholds.json": json.dumps(thresholds).encode()}
    )
    assert ModelPack(raised).rule.face_threshold() == pytest.approx(0.8)


def test_a_user_s_own_pack_in_format_1_scores_as_it_did(tmp_path):
    pca = safetensors.numpy.load_file(FORMAT_1 / "pca.safetensors")
    pca["face_basis"] = np.ascontiguousarray(pca["face_basis"][:, ::-1])
    folder = edited(FORMAT_1, tmp_path / "pack", {"pca.safetensors": safetensors.numpy.save(pca)})
    own = ModelPack(folder)
    assert not own.centring.by_trait
    assert own.rule.face == json.loads((FORMAT_1 / "thresholds.json").read_text())["face"]
    assert own.encode("iris", capture(0)["iris"]).quality.score >= 70
