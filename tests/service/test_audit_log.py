"""The audit log as the command line uses it."""

import json
import subprocess
import sys

import pytest

from veilface.errors import UnknownSubjectError, VeilfaceError
from veilface.service.audit_log import AuditLog

GALLERY_ID = "0" * 32


def entries(log):
    return [json.loads(line) for line in log.path.read_text().splitlines()]


def test_a_command_is_logged_before_and_after():
    log = AuditLog(GALLERY_ID)
    with log.command("enroll", subject="a\nb") as entry:
        assert [(e["subject"], e["status"]) for e in entries(log)] == [("a\nb", 102)]
        entry["count"] = 1
    with pytest.raises(UnknownSubjectError), log.command("remove", subject="c"):
        raise UnknownSubjectError("c")
    assert [e["status"] for e in entries(log)] == [102, 200, 102, 404]
    assert entries(log)[1]["count"] == 1
    assert log.path.stat().st_mode & 0o777 == 0o600


def test_a_command_does_not_run_without_its_line(tmp_path, monkeypatch):
    monkeypatch.setenv("VEILFACE_AUDIT_LOG", str(tmp_path))
    refused = pytest.raises(VeilfaceError, match="Cannot write the audit log")
    with refused, AuditLog(GALLERY_ID).command("remove"):
        pytest.fail("the change was made")


def test_a_change_that_was_made_is_not_reported_as_failed(capsys):
    log = AuditLog(GALLERY_ID)
    with log.command("remove", subject="s0"):
        log.path.unlink()
        log.path.mkdir()
    assert '"subject": "s0", "status": 200' in capsys.readouterr().err


FILL = """
import resource, sys
from veilface.service.audit_log import AuditLog
assert not {"fastapi", "starlette", "uvicorn"} & set(sys.modules)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for _ in range(100):
    AuditLog("0" * 32).write({"action": "verify"})
"""


def test_it_needs_no_web_library_and_a_full_disk_leaves_no_half_line():
    finished = subprocess.run([sys.executable, "-B", "-c", FILL], capture_output=True, text=True)
    assert "Cannot write the audit log" in finished.stderr
    assert {entry["action"] for entry in entries(AuditLog(GALLERY_ID))} == {"verify"}
