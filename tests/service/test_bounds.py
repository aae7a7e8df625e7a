"""Slow, silent and greedy clients cost the service a bounded amount of memory and time."""

import http.client
import io
import json
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

MIB = 2**20


def head(service, role, length):
    """Of an upload, up to the first byte of its image."""
    return (
        f"POST /verify HTTP/1.1\r\nAuthorization: Bearer {service.tokens[role]}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="face"; filename="f"\r\n\r\n'
    ).encode()


def refusal(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)["error"]


def is_dropped(connection):
    """Waits for the end. The connection's own time-out fails the test."""
    with suppress(ConnectionError):
        while connection.recv(2**16):
            pass
    return True


def memory(service, kind):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s+(\d+)", status)[1]) * 1024


def cap_memory(service, more):
    """An allocation beyond this fails."""
    most = memory(service, "VmData") + more
    resource.prlimit(service.process.pid, resource.RLIMIT_DATA, (most, most))


def test_clients_that_keep_it_waiting_are_dropped(gallery, folder, key_file, serve, connect):
    service = serve(folder, "--key-file", key_file, "--timeout", "1")
    silent, half_a_head, stalled, refused, idle = (connect(service) for _ in range(5))
    half_a_head.sendall(b"POST /verify HTTP/1.1\r\nHost: ")
    stalled.sendall(head(service, "match", 1000))
    refused.sendall(b"POST /verify HTTP/1.1\r\nContent-Length: 1000\r\n\r\n")
    assert refusal(refused) == (401, "Unauthorised")
    refused.sendall(b"more")
    idle.sendall(b"GET /health HTTP/1.1\r\n\r\n")
    assert refusal(stalled) == (408, "TooSlow")
    assert all(map(is_dropped, [silent, half_a_head, stalled, refused, idle]))

    trickling = connect(service)
    trickling.sendall(head(service, "match", 1000))
    trickling.settimeout(0.2)
    for _ in range(200):
        with suppress(TimeoutError):
            assert b" 408 " in trickling.recv(1000)
            return
        trickling.sendall(b"x")
    pytest.fail("a trickle kept its upload alive")


def test_heads_connections_and_strangers_lines_are_bounded(service, connect, logged):
    long_head = connect(service)
    long_head.sendall(b"GET /health HTTP/1.1\r\nPadding: " + b"x" * 100_000)
    assert refusal(long_head) == (431, "TooLarge")
    not_http = connect(service)
    not_http.sendall(b"\x16\x03\x01 hello")
    assert refusal(not_http) == (400, "InvalidRequest")

    idle = [connect(service) for _ in range(520)]
    assert service.client("match").get("whoami").status_code == 200
    idle[-1].sendall(b"GET /whoami HTTP/1.1\r\n\r\n")
    assert refusal(idle[-1]) == (401, "Unauthorised")
    assert is_dropped(idle[0])

    for connection in idle[-200:-1]:
        connection.sendall(b"GET /whoami HTTP/1.1\r\n\r\n")
    assert {refusal(connection)[0] for connection in idle[-200:-1]} == {401}
    assert 60 <= sum(entry.get("status") == 401 for entry in logged(service)) <= 120


def test_stalled_uploads_fit_under_a_cap(service, connect, post):
    door = service.client("match")
    assert post(door, "verify", 0, subject="s0").json()["match"]
    before = memory(service, "VmRSS")
    cap_memory(service, 600 * MIB)
    almost_all = bytes(63 * MIB)

    def stall(role):
        connection = connect(service)
        connection.settimeout(3)
        with suppress(TimeoutError):
            connection.sendall(head(service, role, 64 * MIB))
            connection.sendall(almost_all)

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(stall, ["match"] * 24))
    assert 60 * MIB < memory(service, "VmRSS") - before < 200 * MIB
    assert post(door, "verify", 0, subject="s0").json()["match"]


def test_large_images_at_once_fit_under_a_cap(service, post):
    file = io.BytesIO()
    Image.new("RGB", (6000, 6000)).save(file, "PNG", compress_level=1)  # 144 MB when decoded
    small = io.BytesIO()
    Image.new("RGB", (1000, 1000)).save(small, "PNG")
    door = service.client("match")

    def assess(face):
        return door.post("assess", files={"face": face}).json()["face"]["advice"]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: post(door, "verify", 0, subject="s0"), range(6)))
        list(pool.map(assess, [small.getvalue()] * 6))  # the networks now hold what they need
        cap_memory(service, 500 * MIB)
        assert list(pool.map(assess, [file.getvalue()] * 6)) == ["no face found"] * 6


def test_uploads_never_touch_the_disk(service, photos, post):
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (10**6, 10**6))
    padded = (photos / "face-0-1.png").read_bytes() + bytes(20 * MIB)
    reply = post(service.client("match"), "verify", 0, 1, files={"face": padded}, subject="s0")
    assert reply.json()["match"]


def test_refused_uploads_are_let_go(service, post):
    door = service.client("match")
    post(door, "verify", 0, subject="s0")
    before = memory(service, "VmRSS")
    for _ in range(7):
        refused = post(door, "verify", 0, files={"face": bytes(50 * MIB)}, subject="s0")
        assert refused.json()["error"] == "CaptureError"
    assert memory(service, "VmHWM") - before < 250 * MIB
