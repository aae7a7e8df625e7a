import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from veilface import Gallery, synthetic
from veilface.manifest import people, read_manifest
from veilface.pack import ModelPack

ROOT = Path(__file__).parent.parent

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@cache
def capture(subject, number=0, side="left"):
    """The face= and iris= of a synthetic subject."""
    return {"face": synthetic.face(subject, number), "iris": synthetic.eye(subject, number, side)}


def veilface(*arguments, **options):
    command = [sys.executable, "-m", "veilface", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def write_manifest(path, samples):
    path.write_text("subject,trait,path\n" + "".join(f'{s.subject},{s.trait},"{s.path}"\n' for s in samples))
    return path


@pytest.fixture(autouse=True)
def private_config_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("VEILFACE_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not (folder / "test.csv").exists():
        pytest.skip(f"no research data in {folder}; set VEILFACE_DATA")
    return folder


@pytest.fixture(scope="session")
def real_people(data):
    return list(people(read_manifest(data / "test.csv").samples).values())


@pytest.fixture(scope="session")
def pack():
    return ModelPack()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "people"


@pytest.fixture
def key_file(tmp_path):
    return tmp_path / "people.key"


@pytest.fixture
def gallery(folder, key_file):
    """Holds the synthetic subjects 0 and 1, as s0 and s1."""
    with Gallery.create(folder, key_file) as gallery:
        for subject in (0, 1):
            gallery.enroll(f"s{subject}", **capture(subject))
        yield gallery


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Synthetic subjects 0 to 3 as files: face-SUBJECT-CAPTURE.png and iris-SUBJECT-CAPTURE.png."""
    folder = tmp_path_factory.mktemp("photos")
    for subject in range(4):
        for number in range(2):
            for trait, image in capture(subject, number).items():
                image.save(folder / f"{trait}-{subject}-{number}.png")
    return folder
