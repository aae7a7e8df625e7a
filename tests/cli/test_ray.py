"""A real local Ray cluster, at the address that VEILFACE_TEST_RAY gives."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
from conftest import veilface, write_manifest

from veilface import Gallery, VeilfaceError
from veilface.gallery.bulk import enroll_all
from veilface.manifest import Manifest, Sample
from veilface.plumbing.workers import Workers


def address_in(variable):
    if variable not in os.environ:
        pytest.skip(f"no Ray cluster; set {variable} to its address")
    return os.environ[variable]


@pytest.fixture
def address():
    yield address_in("VEILFACE_TEST_RAY")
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
        manifest = Manifest(samples_of(photos, 70, 1))
        result = enroll_all(gallery, manifest, workers=Unlucky(address), allow_duplicate=True)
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


def test_enrolling_through_ray_s_client(gallery, folder, key_file, photos, tmp_path):
    client = address_in("VEILFACE_TEST_RAY_CLIENT")
    manifest = write_manifest(tmp_path / "people.csv", samples_of(photos, 4, 1)[4:])
    options = ["--manifest", manifest, "--key-file", key_file, "--ray", client]
    finished = veilface("enroll", folder, *options)
    assert finished.returncode == 0, finished.stderr
    assert gallery.verify("t3", face=photos / "face-3-1.png", iris=photos / "iris-3-1.png")


def test_an_address_that_cannot_work_is_refused_at_once(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setattr("psutil.process_iter", lambda fields: [])  # a machine outside the cluster
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as listening:
        closed.bind(("127.0.0.1", 0))
        for address, cause in [
            ("head-node", "not a Ray address"),
            (f"ray://127.0.0.1:{closed.getsockname()[1]}", "refused"),
            (f"127.0.0.1:{listening.getsockname()[1]}", "no Ray node runs on this machine"),
        ]:
            with pytest.raises(VeilfaceError, match=f"{cause}.*ray://HOST"):
                list(Workers(address).map(abs, [1]))
