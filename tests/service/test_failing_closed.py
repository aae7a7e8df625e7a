"""A service whose storage is broken tells nothing, changes nothing, and says that it is unready."""

import resource
from contextlib import contextmanager

import pytest
from conftest import capture

from veilface import Gallery, errors


@contextmanager
def unwritable(file):
    """Root may write any file, so a folder takes its place."""
    aside = file.rename(file.with_suffix(".aside"))
    file.mkdir()
    yield
    file.rmdir()
    aside.rename(file)


def readiness(service):
    reply = service.client("match").get("ready")
    return reply.json()["message"] if reply.status_code == 503 else reply.json()["status"]


def test_an_attempt_that_cannot_be_counted_is_not_answered(
    gallery, folder, key_file, serve, post, eventually
):
    # The log goes where no limit on a file's size applies.
    service = serve(folder, "--key-file", key_file, "--audit-log", "/dev/null")
    door = service.client("match")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (0, unlimited))  # a full disk
    replies = [post(door, "verify", person, subject="s0") for person in (0, 2)]
    replies += [post(door, "identify", person) for person in (0, 2)]
    assert {(reply.status_code, reply.text) for reply in replies} == {(503, replies[0].text)}
    assert "failure counts" in readiness(service)

    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert post(door, "verify", 0, subject="s0").json()["match"]
    assert eventually(lambda: readiness(service) == "ok")


def test_nothing_happens_without_its_line(service, gallery, folder, post, command, eventually):
    desk = service.client("manage")
    before = gallery.surrogate("s0")
    with unwritable(service.audit_log):
        replies = [desk.post(f"{verb}?subject=s0") for verb in ("remove", "renew", "unlock")]
        replies.append(post(desk, "enroll", 2, subject="s2"))
        replies.append(post(desk, "verify", 0, subject="s0"))
        assert {(r.status_code, r.json()["error"]) for r in replies} == {(503, "ServiceFileError")}
        assert "audit log" in readiness(service)
        status, said = command("access", "revoke", folder, "match")
        assert status == 2 and "audit log" in said
    assert gallery.subjects() == ["s0", "s1"]
    assert gallery.surrogate("s0") == before
    assert service.client("match").get("whoami").status_code == 200
    assert eventually(lambda: readiness(service) == "ok")


@pytest.mark.parametrize("encrypted", [True])
def test_no_encrypted_change_happens_without_its_line(gallery, folder, key_file, serve, logged):
    service = serve(folder)
    with Gallery.open(service.url, key_file, access_token=service.tokens["encrypted"]) as remote:
        remote.remove("s1")
        assert [e["status"] for e in logged(service) if e.get("removed") == ["s1"]] == [102, 200]
        assert remote.verify("s0", **capture(0, 1))
        assert [e["status"] for e in logged(service) if e.get("subject") == "s0"] == [200]
        with unwritable(service.audit_log), pytest.raises(errors.GalleryError, match="503"):
            remote.remove("s0")
    assert gallery.subjects() == ["s0"]


def test_a_damaged_access_file(gallery, folder, key_file, serve, tmp_path, logged, command):
    access_file = tmp_path / "access.json"
    options = [folder, "--key-file", key_file, "--access-file", access_file]
    service = serve(*options)
    for damage in ["", "[]", '{"format": 2}', '{"a": {"name": "b", "role": "king"}}']:
        access_file.write_text(damage)
        reply = service.client("manage").get("whoami")
        assert (reply.status_code, reply.json()["error"]) == (503, "ServiceFileError")
        assert str(access_file) not in reply.text
        assert str(access_file) in logged(service)[-1]["cause"]
    assert "access file" in readiness(service)
    status, said = command("serve", *options, "--port", 0)
    assert status == 2 and "damaged" in said


def test_settings_that_would_leak_are_refused(gallery, folder, key_file, command):
    start = ["serve", folder, "--key-file", key_file, "--port", 0]
    assert "out of the gallery" in command(*start, "--access-file", folder / "access.json")[1]
    assert "IP address" in command(*start, "--proxy", "*")[1]
    assert "no access file" in command("access", "unlock", folder, "s0")[1]


def test_ready_follows_postgresql(postgres_url, key_file, serve, post, eventually):
    import psycopg

    Gallery.create(postgres_url, key_file).close()
    service = serve(postgres_url, "--key-file", key_file)
    assert readiness(service) == "ok"
    server, _, name = postgres_url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        assert eventually(lambda: "its gallery" in readiness(service))
        assert service.client("match").get("health").status_code == 200
        assert post(service.client("match"), "identify", 0).status_code == 503
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert eventually(lambda: readiness(service) == "ok")
