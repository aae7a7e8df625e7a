"""What the tests of galleries share: released galleries, other packs, and real kills."""

import hashlib
import itertools
import json
import os
import shutil
import signal
import traceback

import numpy as np
import sqlalchemy as sql
from conftest import ROOT

from veilface.fusion.centring import Centring, LocalCentring
from veilface.packs.pack import ModelPack

RELEASED = ROOT / "tests" / "format-1"
PASSPHRASE = "for tests only"


def released(kind, folder):
    """A copy of the first release's "gallery", "encrypted" or "export", and its key file."""
    place = shutil.copytree(RELEASED / kind, folder / kind)
    if kind != "gallery":  # they share one pack
        shutil.copytree(RELEASED / "gallery" / "model", place / "model")
    key_name = f"test-only-{'encrypted' if kind == 'encrypted' else 'gallery'}.key"
    return place, shutil.copyfile(RELEASED / key_name, folder / key_name)


def released_probe(face, iris):
    probes = RELEASED / "probes"
    return {"face": probes / f"{face}-face.jpg", "iris": probes / f"{iris}.jpg"}


def altered_pack(pack, folder, files):
    """Writes the pack with these files in place of its own."""
    files = pack.files | files
    card = json.loads(files.pop("card.json"))
    card["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "card.json").write_text(json.dumps(card))
    return folder


def relabelled(pack, network):
    """A network's file with a description added, which a gallery must take for another network."""
    return {f"{network}.onnx": pack.files[f"{network}.onnx"] + b"\x32\x05other"}


def give_centring(monkeypatch, digest, face):
    """From now on the pack with this digest has a centring that moves faces towards this one."""
    shift = -face[None]
    local = LocalCentring(shift, shift, np.eye(len(face)))
    load = ModelPack.__init__

    def load_and_amend(pack, *arguments):
        load(pack, *arguments)
        if pack.digest == digest:
            pack.centring = Centring(pack.shape, {**pack.centring.by_trait, "face": local})

    monkeypatch.setattr(ModelPack, "__init__", load_and_amend)
    return local


def in_child(work):
    """Starts `work` in a forked process, and returns a function that waits for its exit status."""
    child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(300)  # ends a hang
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def is_killed(work, step):
    """Runs `work` in a child that gets SIGKILL at this step, unless it ends before then.

    A step is just before a commit that changes rows, a folder's renaming, or every fifth flush.
    """
    steps = itertools.count(1)
    flushes = itertools.count(1)
    changed = set()

    def take_step():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def before_commit(connection):
        if connection in changed:
            changed.remove(connection)
            take_step()

    def before_statement(connection, cursor, statement, *rest):
        if statement.startswith(("INSERT", "UPDATE", "ALTER", "DROP")):
            changed.add(connection)
        if statement == "COMMIT":
            before_commit(connection)

    def doomed():
        fsync, rename = os.fsync, os.rename
        os.fsync = lambda file: (next(flushes) % 5 or take_step(), fsync(file))
        os.rename = lambda *paths: (take_step(), rename(*paths))
        sql.event.listen(sql.Engine, "commit", before_commit)
        sql.event.listen(sql.Engine, "before_cursor_execute", before_statement)
        work()

    status = in_child(doomed)()
    assert status in (0, -signal.SIGKILL)
    return status != 0
