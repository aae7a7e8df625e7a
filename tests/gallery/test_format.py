"""Galleries of synthetic subjects in format 1, which every release must open. Never regenerate them."""

import json
import shutil

import pytest
from conftest import ROOT

from veilface import Gallery
from veilface.packs.pack import ModelPack


@pytest.mark.parametrize("kind", ["gallery", "encrypted"])
def test_the_committed_gallery_opens_whole(tmp_path, kind):
    fixture = shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "fixture")
    shutil.copytree(
        fixture / "gallery" / "model", fixture / "encrypted" / "model"
    )  # the two share one pack

    def probe(face, iris):
        return {
            "face": fixture / "probes" / f"{face}-face.jpg",
            "iris": fixture / "probes" / f"{iris}.jpg",
        }

    with Gallery.open(fixture / kind, fixture / f"test-only-{kind}.key") as gallery:
        for _ in ("as stored", "after a key rotation"):
            assert gallery.subjects(with_secret=False) == ["synthetic-a", "synthetic-b"]
            assert gallery.verify("synthetic-a", **probe("a", "a-left"))
            assert gallery.verify("synthetic-b", **probe("b", "b-left"), eye="left")
            assert gallery.identify(**probe("b", "b-right")).subject == "synthetic-b"
            assert not gallery.verify("synthetic-a", **probe("a", "b-left"))
            if kind == "gallery":
                assert gallery.verify(
                    "synthetic-token", **probe("a", "a-left"), token=fixture / "test-only.token"
                )
                assert gallery.verify(
                    "synthetic-passphrase", **probe("a", "a-left"), passphrase="for tests only"
                )
            gallery.rotate_key()


def test_the_committed_export_rebuilds_its_gallery(tmp_path):
    fixture = shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "fixture")
    shutil.copytree(fixture / "gallery" / "model", fixture / "export" / "model")
    key_file = fixture / "test-only-gallery.key"
    probe = {"face": fixture / "probes" / "a-face.jpg", "iris": fixture / "probes" / "a-left.jpg"}

    with Gallery.from_export(tmp_path / "rebuilt", fixture / "export", key_file) as gallery:
        assert gallery.subjects(with_secret=False) == ["synthetic-a", "synthetic-b"]
        assert gallery.verify("synthetic-a", **probe)
        assert not gallery.verify("synthetic-b", **probe)
        assert gallery.verify("synthetic-token", **probe, token=fixture / "test-only.token")
        assert gallery.verify("synthetic-passphrase", **probe, passphrase="for tests only")


def test_a_format_1_pack_gives_the_codes_that_it_gave_when_released():
    """Stored codes cannot be recomputed, so every step from pixels to a code is part of the format."""
    fixture = ROOT / "tests" / "format-1"
    pack = ModelPack(fixture / "gallery" / "model")
    frozen = json.loads((fixture / "codes.json").read_text())
    assert len(frozen) == 5
    for name, code in frozen.items():
        encode = pack.face_code if "face" in name else pack.iris_code
        assert encode(fixture / "probes" / name) == pytest.approx(code, abs=0.005), name
