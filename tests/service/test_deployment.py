"""Several workers, and a real nginx with TLS in front of them, as service.md sets it up."""

import datetime
import ipaddress
import re
import shutil
import socket
import ssl
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from conftest import ROOT
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from prometheus_client.parser import text_string_to_metric_families

NGINX_FRAME = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    {server}
}}
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_workers_share_limits_and_metrics(
    gallery, folder, key_file, serve, post, eventually, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    service = serve(folder, "--key-file", key_file, "--workers", "2")

    def guess(_):
        with service.client("match") as door:
            return post(door, "verify", 2, subject="s0").status_code

    statuses = Counter()

    def have_both_answered():
        with ThreadPoolExecutor(8) as pool:
            statuses.update(pool.map(guess, range(8)))
        return len(list(tmp_path.glob("veilface-metrics-*/counter*"))) == 2

    assert eventually(have_both_answered)
    assert statuses[200] == 5 and set(statuses) == {200, 429}

    text = service.client("manage").get("metrics").text
    values = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["veilface_requests_total", "429", "verify"] == statuses[429]
    assert values["veilface_decisions_total", "false", "verify"] == 5
    assert values["veilface_request_seconds_count", "verify"] == statuses.total()
    assert "s0" not in text

    service.process.kill()
    assert eventually(lambda: not is_listening(httpx.URL(service.url).port))


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=veilface test")
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture
def nginx(tmp_path, eventually):
    """Starts nginx with the manual's settings, and gives a client of it."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    processes = []

    def start(service):
        write_certificate(tmp_path)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.S)[1]
        server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
        server = server.replace("http://127.0.0.1:8000", service.url)
        server = server.replace("/etc/veilface", str(tmp_path))
        assert f"127.0.0.1:{port}" in server and service.url in server
        (tmp_path / "nginx.conf").write_text(NGINX_FRAME.format(server=server))
        arguments = ["-p", tmp_path, "-c", "nginx.conf", "-e", "nginx.log"]
        processes.append(subprocess.Popen([program, *arguments]))
        assert eventually(lambda: is_listening(port))
        trusted = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        return httpx.Client(
            base_url=f"https://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {service.tokens['manage']}"},
            transport=httpx.HTTPTransport(verify=trusted, local_address="127.0.0.2"),
            timeout=60,
            trust_env=False,
        )

    yield start
    for process in processes:
        process.terminate()
        process.wait()


def test_behind_nginx(nginx, gallery, folder, key_file, serve, post, photos, logged, tmp_path):
    service = serve(folder, "--key-file", key_file, "--proxy", "127.0.0.1")
    desk = nginx(service)
    desk.headers["X-Forwarded-For"] = "192.0.2.1"
    for name in ("body", "proxy"):  # an upload or a reply that went to disk would now fail
        Path(tmp_path, name).rmdir()
        Path(tmp_path, name).touch()

    assert post(desk, "enroll", 2, subject="s2").status_code == 201
    padded = (photos / "face-2-1.png").read_bytes() + bytes(5 * 2**20)
    assert post(desk, "verify", 2, 1, files={"face": padded}, subject="s2").json()["match"]
    assert logged(service)[-1]["from"] == "127.0.0.2"
    too_large = post(desk, "verify", 2, files={"face": bytes(65 * 2**20)}, subject="s2")
    assert (too_large.status_code, too_large.json()["error"]) == (413, "TooLarge")
    assert desk.get("/").status_code == desk.get("ready").status_code == 200
