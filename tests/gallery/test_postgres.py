"""The same gallery on a real PostgreSQL server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import capture, veilface

from veilface import Gallery, errors


def test_a_gallery_moves_to_postgresql_and_lives_there(postgres_url, gallery, key_file, tmp_path):
    with pytest.raises(errors.GalleryError, match="not a gallery"):
        Gallery.open(postgres_url, key_file)
    gallery.export(tmp_path / "export")
    veilface("import", postgres_url, tmp_path / "export", "--key-file", key_file, check=True)
    with Gallery.open(postgres_url, key_file) as one, Gallery.open(postgres_url, key_file) as other:
        assert one.identify(**capture(0, 1)) == gallery.identify(**capture(0, 1))
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda n: (one, other)[n % 2].enroll(f"'{n}%", **capture(2)), range(12)))
        other.remove("s0")
        other.rotate_key()
        one.renew("s1")
        assert len(one.subjects()) == 13 and one.identify(**capture(0, 1)).subject is None
        assert other.verify("s1", **capture(1, 1))
    with pytest.raises(errors.GalleryError, match="already holds"):
        Gallery.create(postgres_url, tmp_path / "second.key")
    assert not (tmp_path / "second.key").exists()


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ("UPDATE records SET salt = tag", errors.EditedError),
        ("UPDATE model SET content = '' WHERE name = 'thresholds.json'", errors.ModelPackError),
    ],
)
def test_edits_are_errors(postgres_url, key_file, change, error):
    with Gallery.create(postgres_url, key_file) as gallery:
        gallery.enroll("s0", **capture(0))
    with pytest.importorskip("psycopg").connect(postgres_url) as connection:
        connection.execute(change)
    with pytest.raises(error), Gallery.open(postgres_url, key_file) as gallery:
        gallery.verify("s0", **capture(0, 1))


def test_no_message_shows_the_password(postgres_url):
    finished = veilface("list", postgres_url.replace("@", ":hunter2@") + "_absent")
    assert (
        finished.returncode == 2
        and "_absent" in finished.stderr
        and "hunter2" not in finished.stderr
    )
