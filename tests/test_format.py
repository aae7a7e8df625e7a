"""Galleries of synthetic subjects in format 1, which every release must open. Never regenerate them."""

import shutil

import pytest
from conftest import ROOT

from veilface import Gallery


@pytest.mark.parametrize("kind", ["gallery", "encrypted"])
def test_the_committed_gallery_opens_whole(tmp_path, kind):
    fixture = shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "fixture")
    shutil.copytree(fixture / "gallery" / "model", fixture / "encrypted" / "model")  # the two share one pack

    def probe(face, iris):
        return {"face": fixture / "probes" / f"{face}-face.jpg", "iris": fixture / "probes" / f"{iris}.jpg"}

    with Gallery.open(fixture / kind, fixture / f"test-only-{kind}.key") as gallery:
        for _ in ("as stored", "after a key rotation"):
            assert gallery.subjects(with_secret=False) == ["synthetic-a", "synthetic-b"]
            assert gallery.verify("synthetic-a", **probe("a", "a-left"))
            assert gallery.verify("synthetic-b", **probe("b", "b-left"), eye="left")
            assert gallery.identify(**probe("b", "b-right")).subject == "synthetic-b"
            assert not gallery.verify("synthetic-a", **probe("a", "b-left"))
            if kind == "gallery":
                assert gallery.verify("synthetic-token", **probe("a", "a-left"), token=fixture / "test-only.token")
                assert gallery.verify("synthetic-passphrase", **probe("a", "a-left"), passphrase="for tests only")
            gallery.rotate_key()
