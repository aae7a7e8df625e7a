"""One pass over every library of the base install. `make oldest` runs it at their lower bounds."""

import json

import openpyxl
from conftest import capture, veilface


def test_from_a_workbook_of_phone_photos_to_a_match(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["subject", "face", "left_iris"])
    for subject, (face, iris) in enumerate([("a.avif", "a.jp2"), ("b.webp", "b.tif")]):
        capture(subject)["face"].save(tmp_path / face, quality=95)
        capture(subject)["iris"].save(tmp_path / iris)
        book.active.append([subject, face, iris])
    book.save(tmp_path / "people.xlsx")
    capture(1, 1)["face"].save(tmp_path / "face.jpg", quality=95)
    capture(1, 1)["iris"].save(tmp_path / "eye.png")
    probe = ["--face", "face.jpg", "--iris", "eye.png"]

    for command in [
        ["init", folder],
        ["enroll", folder, "--manifest", "people.xlsx"],
        ["rotate-key", folder],
        ["verify", folder, "1", *probe],
        ["inspect", *probe],
        ["identify", folder, *probe, "--json"],
    ]:
        finished = veilface(*command, cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["subject"] == "1"
