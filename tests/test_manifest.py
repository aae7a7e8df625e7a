import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veilface.errors import ManifestError
from veilface.manifest import Sample, read_folders, read_manifest

CLEAN = "subject,trait,path\n007,face,a/é.jpg\n007,left_iris,b.bmp\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "people.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "people.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "People, March\n,,\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Note, PATH , Subject,Trait,\nx, "a\\é.jpg", 007 ,Face,\n,b.bmp,007,Left Iris,\n',
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    manifest = read(tmp_path, text)
    assert not manifest.problems
    assert manifest.samples == [
        Sample("007", "face", tmp_path / "a/é.jpg"),
        Sample("007", "left_iris", tmp_path / "b.bmp"),
    ]


@given(
    st.lists(st.from_regex(r'[a0é][a0é ,;|"\']{0,9}[a0é]', fullmatch=True), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_subject_survives_a_csv_writer(tmp_path_factory, subjects, separator):
    path = tmp_path_factory.mktemp("manifest") / "people.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [["subject", "trait", "path"], *([s, "face", "f"] for s in subjects)]
        )
    assert [sample.subject for sample in read_manifest(path).samples] == subjects


def test_bad_rows_are_listed_by_line(tmp_path):
    manifest = read(tmp_path, CLEAN + "b,ear,x.jpg\nc,face\nd,face,x,y.jpg\n")
    assert len(manifest.samples) == 2
    assert [problem.subject for problem in manifest.problems] == ["b", "c", "d"]
    assert "line 4: the trait 'ear'" in manifest.problems[0].message
    with pytest.raises(ManifestError, match="line 5"):
        manifest.checked()


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (CLEAN, "cp1252", "UTF-8"),
        (CLEAN, "utf-16", "UTF-8"),
        (CLEAN.replace("a/", '"a/'), "utf-8", "line 2: .* quote is left open"),
        ("", "utf-8", "no header"),
        ("subject,path\n", "utf-8", "no header"),
        ("subject,trait,path\n", "utf-8", "no samples"),
        ("subject,trait,path,Path\n", "utf-8", "twice"),
    ],
)
def test_unreadable_manifests(tmp_path, text, encoding, message):
    with pytest.raises(ManifestError, match=message):
        read(tmp_path, text, encoding)


def test_one_folder_per_person(tmp_path):
    names = [
        "f/a/1.JPG",
        "f/a/._1.JPG",
        "f/a/Thumbs.db",
        "i/a/01_R.bmp",
        "i/a/L/1.png",
        "i/a/eye.png",
    ]
    for path in (tmp_path / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    samples = read_folders(tmp_path / "f", tmp_path / "i").samples
    assert [(s.subject, s.trait) for s in samples] == [
        ("a", t) for t in ("face", "right_iris", "left_iris", "iris")
    ]
