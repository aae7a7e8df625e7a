"""What veilface does to the process around it: forks, cores and the network."""

import os
import re
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

FORK_AFTER_A_VERIFY = """
import os, signal, sys
import cv2, loky
loky.cpu_count = lambda: 8
cv2.setNumThreads(8)
from veilface import Gallery
from veilface.demo import synthetic

probe = {"face": synthetic.face(0, 1), "iris": synthetic.eye(0, 1)}
gallery = Gallery.open(*sys.argv[1:])
assert gallery.verify("s0", **probe)
for child_verifies in (False, True):
    if os.fork() == 0:
        signal.alarm(60)  # ends a hang
        if child_verifies:
            assert Gallery.open(*sys.argv[1:]).verify("s0", **probe)
        sys.exit()
    assert os.wait()[1] == 0
assert gallery.verify("s0", **probe)
"""


def test_a_process_forked_after_a_verify_works_and_exits(gallery, folder, key_file):
    subprocess.run([sys.executable, "-c", FORK_AFTER_A_VERIFY, folder, key_file], check=True)


def unshared(*options):
    """The start of a command that runs in namespaces of its own."""
    command = ["unshare", "--map-root-user", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("this machine does not allow namespaces")
    return command


def test_the_cores_follow_a_container_s_quota():
    script = (
        "mount -t tmpfs none /sys/fs/cgroup && echo 50000 100000 > /sys/fs/cgroup/cpu.max && "
        '"$0" -c "from veilface.plumbing.workers import CORES; print(CORES)"'
    )
    command = [*unshared("--mount"), "sh", "-c", script, sys.executable]
    assert subprocess.check_output(command, text=True) == "1\n"


def test_the_demo_uses_no_network_and_leaves_no_device_id(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("no strace")
    home = tmp_path / "home"
    home.mkdir()
    # No inherited switch may do the product's work, and libraries keep quiet where CI is set.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment["HOME"] = str(home)
    trace = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=%network", "--output=calls"]
    command = [*unshared("--net"), *trace, sys.executable, "-m", "veilface", "demo"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert re.findall(".*AF_INET.*", (tmp_path / "calls").read_text()) == []
    assert list(home.rglob("*")) == []
