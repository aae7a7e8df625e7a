import csv
import subprocess
import sys

from conftest import ROOT, write_manifest

from veilface.manifest import Sample


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def samples(photos, subjects, captures):
    return [
        Sample(f"s{subject}", trait, photos / f"{trait}-{subject}-{capture}.png")
        for subject in subjects
        for trait in ("face", "iris")
        for capture in captures
    ]


def test_the_enrolment_pipeline_names_a_bad_photo_and_finishes_later(photos, tmp_path):
    arguments = [tmp_path / "day.csv", tmp_path / "people", tmp_path / "people.key"]
    good = samples(photos, [0, 1], [0])
    write_manifest(arguments[0], [*good[:3], Sample("s1", "iris", tmp_path / "lost.png")])
    first = run_example("enrolment_pipeline.py", *arguments)
    assert first.returncode == 2, first.stderr
    assert "s0: enrolled" in first.stdout and "lost.png again" in first.stdout

    write_manifest(arguments[0], good)
    second = run_example("enrolment_pipeline.py", *arguments)
    assert (second.returncode, second.stdout) == (0, "s1: enrolled\nThe gallery holds 2 people.\n")


def test_the_compression_study(photos, tmp_path):
    manifest = write_manifest(tmp_path / "people.csv", samples(photos, [0, 1, 2], [0, 1]))
    finished = run_example("compression_study.py", manifest, tmp_path / "scores.csv")
    assert "Quality 90: 3 of 3 match, 0 refused, 0 false" in finished.stdout, finished.stderr
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert len(rows) == 3 * 3 * 2
