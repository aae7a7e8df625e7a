import json

import pytest
from conftest import capture

from veilface import Gallery, errors


@pytest.fixture
def export(gallery, tmp_path):
    gallery.export(tmp_path / "export")
    return tmp_path / "export"


def test_an_export_and_the_key_rebuild_the_gallery(gallery, export, key_file, tmp_path):
    pictures = {path.read_bytes() for path in export.glob("surrogates/*.png")}
    assert pictures == {gallery.surrogate("s0"), gallery.surrogate("s1")}
    with pytest.raises(errors.MissingKeyError):
        Gallery.from_export(tmp_path / "copy", export)
    with Gallery.from_export(tmp_path / "copy", export, key_file) as copy:
        assert copy.identify(**capture(0, 1)) == gallery.identify(**capture(0, 1))


def test_renewal_and_removal_stick(gallery, export, key_file, tmp_path):
    gallery.renew("s0")
    gallery.remove("s1")
    gallery.export(tmp_path / "later")
    with Gallery.from_export(tmp_path / "copy", tmp_path / "later", key_file) as copy:
        renewed = gallery.surrogate("s0")
        for target in (gallery, copy):
            with pytest.raises(errors.StaleRecordError, match="'s0', 's1'"):
                target.import_records(export)
            assert (target.subjects(), target.surrogate("s0")) == (["s0"], renewed)


def test_a_later_export_brings_a_copy_up_to_date(gallery, export, key_file, tmp_path):
    with Gallery.from_export(tmp_path / "copy", export, key_file) as copy:
        gallery.remove("s1")
        gallery.enroll("s2", **capture(2))
        gallery.export(tmp_path / "later")
        copy.import_records(tmp_path / "later")
        assert copy.subjects() == ["s0", "s2"]


def test_rotation_revokes_an_export(gallery, export, key_file, tmp_path):
    gallery.rotate_key()
    with pytest.raises(errors.StaleRecordError):
        gallery.import_records(export)
    with pytest.raises(errors.WrongKeyError, match="--old-key"):
        Gallery.from_export(tmp_path / "copy", export, key_file)
    with Gallery.from_export(tmp_path / "copy", export, key_file, old_key=True) as copy:
        assert copy.verify("s0", **capture(0, 1))
    gallery.rotate_key(revoke_copies=True)
    with pytest.raises(errors.WrongKeyError):
        Gallery.from_export(tmp_path / "other", export, key_file, old_key=True)


def test_an_edited_export_builds_nothing(export, key_file, tmp_path):
    first, second = sorted(export.glob("surrogates/*.png"))
    first.write_bytes(second.read_bytes())
    with pytest.raises(errors.EditedError, match="record"):
        Gallery.from_export(tmp_path / "copy", export, key_file)
    index = json.loads((export / "export.json").read_text())
    (export / "export.json").write_text(json.dumps(index | {"records": index["records"][1:]}))
    with pytest.raises(errors.EditedError, match=r"export\.json"):
        Gallery.from_export(tmp_path / "copy", export, key_file)
    assert not (tmp_path / "copy").exists()


def test_exports_stay_apart(gallery, export, tmp_path):
    with pytest.raises(errors.GalleryError, match="already exists"):
        gallery.export(export)
    with (
        Gallery.create(tmp_path / "other") as other,
        pytest.raises(errors.GalleryError, match="another gallery"),
    ):
        other.import_records(export)
