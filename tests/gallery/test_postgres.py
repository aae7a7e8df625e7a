"""The same gallery on a real PostgreSQL server."""

import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from conftest import capture, command
from galleries import is_killed

from veilface import Gallery, errors


def test_a_gallery_moves_to_postgresql_and_lives_there(postgres_url, gallery, key_file, tmp_path):
    with pytest.raises(errors.GalleryError, match="not a gallery"):
        Gallery.open(postgres_url, key_file)
    gallery.export(tmp_path / "export")
    command("init", postgres_url).check_returncode()
    command("import", postgres_url, tmp_path / "export", "--key-file", key_file).check_returncode()
    with Gallery.open(postgres_url, key_file) as one, Gallery.open(postgres_url, key_file) as other:
        assert one.identify(**capture(0, 1)) == gallery.identify(**capture(0, 1))
        with ThreadPoolExecutor(6) as pool:
            person = capture(2) | {"allow_duplicate": True}
            list(pool.map(lambda n: (one, other)[n % 2].enroll(f"'{n}%", **person), range(12)))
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


@pytest.mark.parametrize("start", ["", "x@", "x/", "x?a=", "x#"])
def test_no_message_shows_the_password(postgres_url, start):
    finished = command("list", postgres_url.replace("@", f":{start}hunter2@") + "_absent", "--json")
    assert finished.returncode == 2 and "postgresql://" in finished.stderr
    assert "hunter2" not in finished.stderr + finished.stdout


def test_several_hosts_and_a_user_without_privileges(postgres_url, key_file):
    address, _, name = postgres_url.rpartition("@")[2].partition("/")
    with (
        pytest.importorskip("psycopg").connect(postgres_url, autocommit=True) as connection,
        socket.socket() as refusing,
    ):
        refusing.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{refusing.getsockname()[1]},{address}"
        url = f"postgresql://{name}:p%40ss@{hosts}/{name}?target_session_attrs=read-write"
        connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'p@ss'")
        try:
            connection.execute(f"GRANT CREATE ON SCHEMA public TO {name}")
            with Gallery.create(url, key_file) as gallery:
                gallery.enroll("s0", **capture(0))
                assert gallery.verify("s0", **capture(0, 1))
        finally:
            connection.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")


def test_a_killed_import_can_be_run_again(postgres_url, gallery, key_file, tmp_path):
    gallery.export(tmp_path / "export")
    rebuild = partial(Gallery.from_export, postgres_url, tmp_path / "export", key_file)
    assert is_killed(rebuild, step=1)
    with rebuild() as rebuilt:
        assert rebuilt.subjects() == ["s0", "s1"]


def test_a_removal_outlasts_restored_tables(postgres_url, key_file):
    tables = ("header", "ledger", "records", "search_blocks", "learned")
    with (
        Gallery.create(postgres_url, key_file) as gallery,
        pytest.importorskip("psycopg").connect(postgres_url, autocommit=True) as connection,
    ):
        gallery.enroll("s0", **capture(0))
        for table in tables:
            connection.execute(f"CREATE TABLE saved_{table} AS TABLE {table}")
        gallery.remove("s0")
        for table in tables:
            connection.execute(f"DELETE FROM {table}; INSERT INTO {table} TABLE saved_{table}")
        assert not gallery.identify(**capture(0, 1))
        assert gallery.left_out == ["s0"]
