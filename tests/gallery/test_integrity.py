"""Each way of damaging a gallery gives its own error, and never a no-match."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import capture

from veilface import Gallery, errors


@pytest.fixture
def edit(gallery, folder, tmp_path):
    """Runs SQL on the gallery. The database `old` is a copy from before the test's own changes."""
    shutil.copy(folder / "gallery.sqlite", tmp_path / "old.sqlite")

    def run(script):
        with closing(sqlite3.connect(folder / "gallery.sqlite")) as connection:
            connection.execute("ATTACH ? AS old", [str(tmp_path / "old.sqlite")])
            connection.executescript(script)

    return run


def assert_refused(gallery, error):
    with pytest.raises(error):
        gallery.verify("s0", **capture(0, 1))
    with pytest.raises(error):
        gallery.identify(**capture(0, 1))


def test_missing_wrong_and_damaged_keys(gallery, folder, key_file, tmp_path):
    with pytest.raises(errors.MissingKeyError):
        Gallery.open(folder)
    Gallery.create(tmp_path / "other", tmp_path / "other.key").close()
    with pytest.raises(errors.WrongKeyError):
        Gallery.open(folder, tmp_path / "other.key")
    key_file.write_bytes(key_file.read_bytes()[:-20])
    with pytest.raises(errors.KeyFileError, match="damaged"):
        Gallery.open(folder, key_file)


@pytest.mark.parametrize(
    "change",
    [
        "surrogate = (SELECT surrogate FROM records WHERE subject = 's1')",
        "surrogate = 'text'",
        "salt = zeroblob(32)",
        "tag = 7",
        "generation = 9",
        "lock = 'token:00:00'",
    ],
)
def test_an_edited_record(gallery, edit, change):
    edit(f"UPDATE records SET {change} WHERE subject = 's0'")
    assert_refused(gallery, errors.EditedError)
    assert gallery.verify("s1", **capture(1, 1))
    gallery.enroll("s0", **capture(0), replace=True)
    assert gallery.verify("s0", **capture(0, 1))


def test_a_deleted_record(gallery, edit):
    edit("DELETE FROM records WHERE subject = 's0'")
    assert_refused(gallery, errors.EditedError)
    gallery.remove("s0")
    assert gallery.subjects() == ["s1"]


def test_a_swapped_record(gallery, edit):
    columns = "salt, tag, sealed_code, surrogate"
    edit(f"UPDATE records SET ({columns}) = (SELECT {columns} FROM records WHERE subject = 's1')")
    assert_refused(gallery, errors.SwappedRecordError)


@pytest.mark.parametrize("tables", [["records"], ["records", "ledger"], ["header"]])
def test_old_rows_are_stale_after_renewal(gallery, edit, tables):
    gallery.renew("s0")
    edit(
        "".join(
            f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM old.{table};"
            for table in tables
        )
    )
    assert_refused(gallery, errors.StaleRecordError)


def test_an_old_row_is_stale_after_removal(gallery, edit):
    gallery.remove("s0")
    edit("INSERT INTO records SELECT * FROM old.records WHERE subject = 's0'")
    with pytest.raises(errors.StaleRecordError):
        gallery.verify("s0", **capture(0, 1))
    assert [candidate.subject for candidate in gallery.identify(**capture(0, 1)).candidates] == [
        "s1"
    ]


def test_rotation_revokes_a_whole_copy(gallery, folder, key_file, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    shutil.copy(key_file, tmp_path / "old.key")
    gallery.rotate_key(revoke_copies=True)
    for path, key in [(tmp_path / "copy", key_file), (folder, tmp_path / "old.key")]:
        with pytest.raises(errors.WrongKeyError):
            Gallery.open(path, key)


def test_verify_needs_only_the_picture(gallery, edit):
    before = gallery.verify("s0", **capture(0, 1))
    edit("UPDATE records SET sealed_code = NULL")
    assert gallery.verify("s0", **capture(0, 1)) == before
    gallery.renew("s0")
    assert gallery.identify(**capture(0, 1)).subject == "s0"


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM search_blocks",
        "INSERT OR REPLACE INTO search_blocks SELECT * FROM old.search_blocks",
    ],
)
def test_a_lost_or_old_search_block_is_passed_over(gallery, edit, change):
    gallery.enroll("s0", **capture(2), replace=True)
    edit(change)
    gallery.renew("s1")
    assert [gallery.identify(**capture(n, 1)).subject for n in range(3)] == [None, "s1", "s0"]


def test_an_edited_sealed_code_is_never_drawn(gallery, edit):
    edit("UPDATE records SET sealed_code = zeroblob(416)")
    with pytest.raises(errors.EditedError):
        gallery.renew("s0")


def test_an_edited_threshold(gallery, edit, folder, key_file):
    thresholds, card_file = folder / "model" / "thresholds.json", folder / "model" / "card.json"
    rule, card = json.loads(thresholds.read_text()), json.loads(card_file.read_text())
    thresholds.write_text(json.dumps(rule | {"iris": [-1] * len(rule["iris"])}))
    with pytest.raises(errors.ModelPackError, match="edited"):
        Gallery.open(folder, key_file)
    card["sha256"]["thresholds.json"] = hashlib.sha256(thresholds.read_bytes()).hexdigest()
    card_file.write_text(json.dumps(card))
    with pytest.raises(errors.ModelPackError, match="edited"):
        Gallery.open(folder, key_file)
    edit(f"UPDATE header SET pack_digest = '{hashlib.sha256(card_file.read_bytes()).hexdigest()}'")
    with pytest.raises(errors.EditedError, match="header"):
        Gallery.open(folder, key_file)


def test_a_newer_format(edit, folder, key_file):
    edit("UPDATE header SET format = 3; ALTER TABLE header DROP COLUMN tag; DROP TABLE ledger")
    with pytest.raises(errors.NewerFormatError, match="Upgrade"):
        Gallery.open(folder, key_file)


def test_a_file_that_is_no_database(gallery, folder, key_file):
    (folder / "gallery.sqlite").write_bytes(b"junk" * 1000)
    with pytest.raises(errors.GalleryError, match="not a database"):
        Gallery.open(folder, key_file)
