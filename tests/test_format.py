"""A gallery of synthetic subjects in format 1, which every release must open. Never regenerate it."""

import shutil

from conftest import ROOT

from veilface import Gallery


def test_the_committed_gallery_opens_whole(tmp_path):
    fixture = shutil.copytree(ROOT / "tests" / "format-1", tmp_path / "fixture")

    def probe(face, iris):
        return {"face": fixture / "probes" / f"{face}-face.jpg", "iris": fixture / "probes" / f"{iris}.jpg"}

    with Gallery.open(fixture / "gallery", fixture / "test-only.key") as gallery:
        for _ in ("as stored", "after a key rotation"):
            assert gallery.subjects() == ["synthetic-a", "synthetic-b"]
            assert gallery.verify("synthetic-a", **probe("a", "a-left"))
            assert gallery.verify("synthetic-b", **probe("b", "b-left"), eye="left")
            assert gallery.identify(**probe("b", "b-right")).subject == "synthetic-b"
            assert not gallery.verify("synthetic-a", **probe("a", "b-left"))
            gallery.rotate_key()
