"""A real local Ray cluster, at the address that VEILFACE_TEST_RAY gives."""

import json
import os
import signal
from pathlib import Path

import pytest
from conftest import veilface, write_manifest

from veilface import Gallery
from veilface.gallery.bulk import enroll_all
from veilface.manifest import Manifest, Sample
from veilface.plumbing.workers import Workers


@pytest.fixture
def address():
    if not (address := os.environ.get("VEILFACE_TEST_RAY")):
        pytest.skip("no Ray cluster; set VEILFACE_TEST_RAY to its address")
    yield address
    pytest.importorskip("ray").shutdown()


def samples_of(photos, subjects, captures):
    return [
        Sample(f"t{n}", t, photos / f"{t}-{n % 4}-{k}.png")
        for n in range(subjects)
        for t in ("face", "iris")
        for k in range(captures)
    ]


def test_a_killed_worker_loses_nothing(address, photos, folder, key_file, tmp_path):
    marker = tmp_path / "killed"

    class Unlucky(Workers):
        def map(self, task, items, description=""):
            def dies_once(person):
                if person.faces[0].name == "face-3-0.png" and not marker.exists():
                    marker.write_text(str(os.getpid()))
                    os.kill(os.getpid(), signal.SIGKILL)
                return task(person)

            return super().map(dies_once, items, description)

    with Gallery.create(folder, key_file) as gallery:
        result = enroll_all(gallery, Manifest(samples_of(photos, 70, 1)), workers=Unlucky(address))
        assert int(marker.read_text()) != os.getpid()
        assert (len(result.enrolled), result.failed, len(gallery.subjects())) == (70, [], 70)
        assert gallery.verify("t3", face=photos / "face-3-1.png", iris=photos / "iris-3-1.png")


def test_features_from_ray_are_the_local_ones(address, photos, tmp_path):
    write_manifest(
        tmp_path / "people.csv", samples_of(Path(os.path.relpath(photos, tmp_path)), 4, 2)
    )
    for name, options in [("local", []), ("ray", ["--ray", address])]:
        finished = veilface("evaluate", "people.csv", "--out", name, *options, cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
    local, on_ray = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("local", "ray")
    )
    assert (on_ray["refused"], on_ray["fused"]) == ([], local["fused"])
