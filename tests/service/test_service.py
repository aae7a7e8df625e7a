"""A real service process on loopback."""

import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from conftest import capture, veilface

from veilface import Gallery


@pytest.fixture
def service(gallery, folder, key_file, serve):
    return serve(folder, "--key-file", key_file)


@pytest.fixture
def post(photos):
    def post(client, verb, person, number=0, files=None, **fields):
        images = {
            trait: (photos / f"{trait}-{person}-{number}.png").read_bytes()
            for trait in ("face", "iris")
        }
        return client.post(verb, data=fields, files=images | (files or {}))

    return post


def test_every_verb_and_its_log(service, gallery, post):
    manager, door = service.client("manage"), service.client("match")
    assert service.url.startswith("http://127.0.0.1:")
    assert post(manager, "enroll", 2, subject="a/b ?c").status_code == 201
    assert post(manager, "enroll", 2, subject="a/b ?c").status_code == 409
    assert post(door, "verify", 2, 1, subject="a/b ?c").json() == {"match": True}
    assert post(door, "verify", 3, subject="a/b ?c").json() == {"match": False}
    assert post(door, "identify", 1, 1).json() == {"subject": "s1", "not_searched": 0}
    before = manager.get("surrogate", params={"subject": "s0"}).content
    manager.post("renew", params={"subject": "s0"}).raise_for_status()
    assert (
        before
        != manager.get("surrogate", params={"subject": "s0"}).content
        == gallery.surrogate("s0")
    )
    manager.post("remove", params={"subject": "s0"}).raise_for_status()
    assert post(door, "verify", 0, subject="s0").status_code == 404
    entries = [json.loads(line) for line in service.audit_log.read_text().splitlines()[1:]]
    assert [(e["who"], e["action"], e["subject"], e["status"]) for e in entries[-2:]] == [
        ("manage", "remove", "s0", 200),
        ("match", "verify", "s0", 404),
    ]
    assert {key for entry in entries for key in entry} == {
        "time",
        "who",
        "from",
        "action",
        "status",
        "subject",
        "match",
        "error",
    }


def test_tokens_and_their_roles(service, folder):
    door = service.client("match")
    routes = [
        (method, path)
        for path, own in door.get("openapi.json").json()["paths"].items()
        for method in own
    ]
    with httpx.Client(base_url=service.url, trust_env=False) as nobody:
        assert {
            path for method, path in routes if nobody.request(method, path).status_code != 401
        } == {"/health"}
        assert (nobody.get("/openapi.json").status_code, nobody.get("/").status_code) == (401, 200)
    allowed = {path for method, path in routes if door.request(method, path).status_code != 403}
    assert allowed == {"/health", "/verify", "/identify"}
    service.tokens["new"] = veilface("access", "grant", folder, "gate-2", check=True).stdout.strip()
    veilface("access", "revoke", folder, "match", check=True)
    assert (
        door.get("openapi.json").status_code,
        service.client("new").get("openapi.json").status_code,
    ) == (401, 200)


def test_failures_are_limited_across_restarts(service, serve, folder, key_file, post):
    door = service.client("match")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: post(door, "verify", 2, subject=" s0"), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [429] * 3
    again = serve(folder, "--key-file", key_file)
    again.tokens = service.tokens
    locked = post(again.client("manage"), "verify", 0, subject="s0")
    assert locked.status_code == 429 and 0 < int(locked.headers["Retry-After"]) <= 900
    assert post(door, "identify", 0).status_code == 429
    assert post(door, "verify", 1, subject="s1").json() == {"match": True}
    statuses = [post(door, "verify", 2, subject=f"guess-{n}").status_code for n in range(96)]
    assert statuses == [404] * 95 + [429]
    assert post(service.client("manage"), "verify", 1, subject="s1").json() == {"match": True}


def test_bad_requests(service, photos, post):
    manager = service.client("manage")
    paths = {trait: str(photos / f"{trait}-0-0.png") for trait in ("face", "iris")}
    by_path = manager.post("verify", data={"subject": "s0", **paths})
    assert by_path.status_code == 422 and str(photos) not in by_path.text
    swapped = post(
        manager, "verify", 0, files={"face": (photos / "iris-0-0.png").read_bytes()}, subject="s0"
    )
    assert (swapped.status_code, swapped.json()["error"]) == (
        422,
        "CaptureError",
    ) and "swapped" in swapped.text
    assert (
        post(manager, "verify", 0, files={"face": bytes(65 * 2**20)}, subject="s0").status_code
        == 413
    )


def test_uploads_never_touch_the_disk(gallery, folder, key_file, serve, photos, post):
    service = serve(
        folder,
        "--key-file",
        key_file,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    padded = (photos / "face-0-1.png").read_bytes() + bytes(20 * 2**20)
    assert post(
        service.client("match"), "verify", 0, 1, files={"face": padded}, subject="s0"
    ).json() == {"match": True}


def test_a_subject_s_own_token(service, gallery, post, tmp_path):
    gallery.enroll("s2", **capture(2), token=tmp_path / "s2.token")
    door, own = service.client("match"), {"token": (tmp_path / "s2.token").read_bytes()}
    assert post(door, "verify", 2, 1, subject="s2").json()["error"] == "SecretError"
    assert post(door, "verify", 2, 1, files=own, subject="s2").json() == {"match": True}


def test_many_clients_lose_no_write(service, gallery, post):
    manager = service.client("manage")

    def work(number):
        return post(manager, "enroll", 2, subject=f"t{number}").status_code, post(
            manager, "verify", 2, 1, subject=f"t{number}"
        ).json()

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(work, range(32))) == [(201, {"match": True})] * 32
    assert len(gallery.subjects()) == 34


def test_schemathesis_finds_no_fault(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{service.url}/openapi.json",
        "--checks",
        checks,
    ]
    command += [
        "--header",
        f"Authorization: Bearer {service.tokens['manage']}",
        "--seed",
        "0",
        "--max-examples",
        "15",
    ]
    finished = subprocess.run(
        command,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
    )
    assert finished.returncode == 0 and "Tested: 7" in finished.stdout, finished.stdout


def test_two_services_share_postgresql(postgres_url, key_file, serve, post):
    Gallery.create(postgres_url, key_file).close()
    first, second = (serve(postgres_url, "--key-file", key_file) for _ in range(2))
    second.tokens = first.tokens
    one, other = first.client("manage"), second.client("manage")
    assert post(other, "identify", 0).json()["subject"] is None
    post(one, "enroll", 0, subject="s0").raise_for_status()
    assert post(other, "identify", 0, 1).json()["subject"] == "s0"
    other.post("remove", params={"subject": "s0"}).raise_for_status()
    assert post(one, "identify", 0, 1).json()["subject"] is None
    assert [post(client, "verify", 0, subject="s0").status_code for client in [one, other] * 3] == [
        404
    ] * 5 + [429]
