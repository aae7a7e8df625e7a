"""Backups and copies: no command on one harms another, and a removal outlasts them."""

import itertools
import os
import shutil
from functools import partial

import pytest
from conftest import both_kinds, capture, command
from galleries import is_killed

from veilface import Gallery, errors


def put_back(backup, folder):
    for file in backup.glob("*.sqlite"):
        shutil.copyfile(file, folder / file.name)


def test_rotating_a_restored_gallery_leaves_the_first_one_readable(tmp_path):
    people, backup, restored = (tmp_path / name for name in ("people", "backup", "restored"))
    with Gallery.create(people) as gallery:
        gallery.enroll("s0", **capture(0))
    for step in [
        ("export", people, backup),
        ("import", restored, backup),
        ("rotate-key", restored),
        ("import", tmp_path / "again", backup),
        ("rotate-key", people),
    ]:
        assert command(*step).returncode == 0
    for place in (people, restored, tmp_path / "again"):
        with Gallery.open(place) as gallery:
            assert gallery.verify("s0", **capture(0, 1))


@both_kinds
def test_rotating_a_copied_folder_leaves_the_first_one_readable(
    gallery, folder, key_file, tmp_path
):
    with Gallery.open(shutil.copytree(folder, tmp_path / "copy"), key_file) as copy:
        copy.rotate_key()
        copy.remove("s0")
    with Gallery.open(folder, key_file) as first:
        assert first.verify("s0", **capture(0, 1))


@both_kinds
def test_a_copy_from_before_a_rotation_cannot_take_the_gallery_s_place(
    gallery, folder, key_file, tmp_path
):
    backup = shutil.copytree(folder, tmp_path / "backup")
    gallery.rotate_key()
    put_back(backup, folder)
    with pytest.raises(errors.WrongKeyError, match="rotated"):
        Gallery.open(folder, key_file)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_keeps_the_key_file_s_owner(gallery, key_file):
    os.chown(key_file, 1234, 5678)
    key_file.chmod(0o640)
    gallery.rotate_key()
    gallery.remove("s0")
    for file in (key_file, key_file.with_suffix(".key.removed")):
        assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)
    assert key_file.stat().st_mode & 0o777 == 0o640


@both_kinds
def test_a_removal_outlasts_a_restored_folder(gallery, folder, key_file, tmp_path):
    gallery.enroll("someone-to-forget", **capture(2))
    backup = shutil.copytree(folder, tmp_path / "backup")
    gallery.remove("someone-to-forget")
    assert b"someone-to-forget" not in key_file.with_suffix(".key.removed").read_bytes()
    put_back(backup, folder)
    with Gallery.open(folder, key_file) as reopened, Gallery.open(backup, key_file) as elsewhere:
        for one in (gallery, reopened, elsewhere):
            with pytest.raises(errors.UnknownSubjectError):
                one.verify("someone-to-forget", **capture(2, 1))
            assert len(one.identify(**capture(2, 1)).candidates) == 2
            assert (one.subjects(), one.left_out) == (["s0", "s1"], ["someone-to-forget"])
        reopened.enroll("s3", **capture(3))
    assert b"someone-to-forget" not in next(folder.glob("*.sqlite")).read_bytes()

    assert "restore-removed" in command("list", backup, "--key-file", key_file).stderr
    assert command("restore-removed", backup, "--key-file", key_file).returncode == 0
    with Gallery.open(backup, key_file) as restored:
        assert restored.verify("someone-to-forget", **capture(2, 1))


def test_machines_with_key_files_of_their_own_each_bring_their_removals(
    gallery, folder, key_file, tmp_path
):
    backup = shutil.copytree(folder, tmp_path / "backup")
    key_files = {"s0": key_file, "s1": shutil.copy(key_file, tmp_path / "other.key")}
    for subject in ("s0", "s1"):
        with Gallery.open(folder, key_files[subject]) as machine:
            machine.remove(subject)
    put_back(backup, folder)
    for subject in ("s1", "s0"):
        with Gallery.open(folder, key_files[subject]) as machine:
            assert machine.erase_left_out() == [subject]


@both_kinds
def test_a_removed_subject_can_enrol_again(gallery, folder, key_file):
    gallery.remove("s0")
    gallery.enroll("s0", **capture(2))
    with Gallery.open(folder, key_file) as reopened:
        assert reopened.verify("s0", **capture(2, 1))


def test_a_removal_outlasts_an_earlier_export(gallery, key_file, tmp_path):
    export = tmp_path / "export"
    gallery.export(export)
    gallery.remove("s0")
    with Gallery.from_export(tmp_path / "rebuilt", export, key_file) as rebuilt:
        assert (rebuilt.subjects(), rebuilt.left_out) == (["s1"], ["s0"])
        with pytest.raises(errors.StaleRecordError, match="'s0'"):
            rebuilt.import_records(export)
    with Gallery.from_export(tmp_path / "asked", export, key_file, restore_removed=True) as asked:
        assert asked.verify("s0", **capture(0, 1))


def test_a_removal_outlasts_a_copy_that_renewed_the_subject(gallery, folder, key_file, tmp_path):
    with Gallery.open(shutil.copytree(folder, tmp_path / "copy"), key_file) as copy:
        copy.renew("s0")
        copy.renew("s0")
        copy.export(tmp_path / "export")
    gallery.remove("s0")
    with pytest.raises(errors.StaleRecordError, match="--restore-removed"):
        gallery.import_records(tmp_path / "export")
    assert gallery.subjects() == ["s1"]
    gallery.import_records(tmp_path / "export", restore_removed=True)
    assert gallery.verify("s0", **capture(0, 1))


def test_init_and_then_import(gallery, key_file, tmp_path):
    gallery.export(tmp_path / "export")
    assert command("init", tmp_path / "new").returncode == 0
    imported = command("import", tmp_path / "new", tmp_path / "export", "--key-file", key_file)
    assert imported.returncode == 0
    assert command("list", tmp_path / "new", "--key-file", key_file).stdout == "s0\ns1\n"


def succeed(*arguments):
    finished = command(*arguments)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("verb", ["export", "import", "encrypt"])
def test_a_killed_command_can_be_run_again(gallery, folder, key_file, tmp_path, verb):
    gallery.export(tmp_path / "export")
    for step in itertools.count(1):
        new, new_key = tmp_path / f"new-{step}", tmp_path / f"new-{step}.key"
        arguments = {
            "export": [folder, new],
            "import": [new, tmp_path / "export"],
            "encrypt": [folder, new, "--new-key-file", new_key],
        }
        run = partial(succeed, verb, *arguments[verb], "--key-file", key_file)
        if not is_killed(run, step):
            break
        if (new / ".unfinished").exists():  # or else the kill came when all was done
            assert "run it again" in command("list", new).stderr
            run()
        if verb == "export":
            gallery.import_records(new)
        else:
            with Gallery.open(new, new_key if verb == "encrypt" else key_file) as copy:
                assert copy.subjects() == ["s0", "s1"]
    assert step > 2


def test_an_unfinished_folder_with_other_files_is_not_cleared(gallery, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / ".unfinished").touch()
    (tmp_path / "new" / "notes.txt").write_text("mine")
    with pytest.raises(errors.GalleryError, match=r"notes\.txt"):
        gallery.export(tmp_path / "new")
    assert (tmp_path / "new" / "notes.txt").read_text() == "mine"
