"""Subjects who hold a token or a passphrase of their own."""

import io
import json
import stat
from contextlib import closing

import numpy as np
import pytest
from conftest import capture, command

from veilface import Gallery
from veilface.errors import SecretError
from veilface.fusion.code import join
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.surrogate.vault import Vault

PASSPHRASE = "five quiet h\u00e9rons wade past"


@pytest.fixture(params=["token", "passphrase"])
def secret(request, tmp_path):
    return (
        {"token": tmp_path / "s2.token"} if request.param == "token" else {"passphrase": PASSPHRASE}
    )


def test_verify_needs_the_secret_and_identify_says_so(gallery, secret):
    gallery.enroll("s2", **capture(2), **secret)
    assert gallery.verify("s2", **capture(2, 1), **secret)
    assert not gallery.verify("s2", **capture(3), **secret)
    with pytest.raises(SecretError, match=f"--{next(iter(secret))}"):
        gallery.verify("s2", **capture(2, 1))
    found = gallery.identify(**capture(2, 1))
    assert (found.subject, found.not_searched, len(found.candidates)) == (None, 1, 2)
    assert (gallery.subjects(with_secret=True), gallery.subjects(with_secret=False)) == (
        ["s2"],
        ["s0", "s1"],
    )


def test_the_outer_layer_changes_without_the_secret(gallery, secret, key_file, tmp_path):
    gallery.enroll("s2", **capture(2), **secret)
    gallery.renew("s2")
    gallery.rotate_key()
    gallery.export(tmp_path / "export")
    with Gallery.from_export(tmp_path / "copy", tmp_path / "export", key_file) as copy:
        assert copy.verify("s2", **capture(2), **secret).score > 0.95


def test_the_gallery_and_its_key_no_longer_give_the_code(gallery, secret, folder, key_file, pack):
    gallery.enroll("s2", **capture(2), **secret)
    with Vault(place_of(folder), key_file).reading() as ledger:
        records = [ledger.records(subject)[0] for subject in ("s0", "s2")]
    codes = [
        join(pack.face_code(capture(n)["face"]), pack.iris_code(capture(n)["iris"])) for n in (0, 2)
    ]
    for decode in (ledger.protector.read, ledger.protector.exact_code):
        plain, locked = np.sum(
            [decode(record) * code for record, code in zip(records, codes, strict=True)], axis=1
        )
        assert plain > 0.95 and abs(locked) < 0.5


def test_a_second_eye_needs_the_same_secret(gallery, secret):
    gallery.enroll("s2", **capture(2, 0, "left"), eye="left", **secret)
    with pytest.raises(SecretError):
        gallery.enroll("s2", **capture(2, 0, "right"), eye="right")
    gallery.enroll("s2", **capture(2, 0, "right"), eye="right", **secret)
    assert all(gallery.verify("s2", **capture(2, 1, side), **secret) for side in ("left", "right"))


def test_a_lost_secret_is_replaced_by_enrolling_again(gallery, secret):
    gallery.enroll("s2", **capture(2), eye="left", **secret)
    gallery.enroll("s2", **capture(2), eye="left", replace=True)
    assert gallery.verify("s2", **capture(2, 1))


def test_a_guess_cannot_be_tested_without_the_key(gallery, folder, key_file, tmp_path):
    gallery.enroll("s2", **capture(2), passphrase=PASSPHRASE)
    gallery.export(tmp_path / "export")
    with closing(Vault(place_of(folder), key_file)) as vault, vault.reading() as ledger:
        _, salt, check = ledger.protector.lock_text(ledger.records("s2")[0]).split(":")
    for file in (folder / "gallery.sqlite", tmp_path / "export" / "export.json"):
        assert salt.encode() not in file.read_bytes() and check.encode() not in file.read_bytes()


def test_wrong_and_weak_secrets(gallery, folder, tmp_path):
    for subject in (2, 3):
        gallery.enroll(f"s{subject}", **capture(subject), token=tmp_path / f"{subject}.token")
    assert stat.S_IMODE((tmp_path / "2.token").stat().st_mode) == 0o600
    (tmp_path / "notes.txt").write_text("not a token")
    for subject, token, cause in [
        ("s2", "3.token", "not the token"),
        ("s0", "2.token", "without"),
        ("s2", "absent", "Cannot read"),
    ]:
        with pytest.raises(SecretError, match=cause):
            gallery.verify(subject, **capture(2), token=tmp_path / token)
    for secret, cause in [
        ({"passphrase": "short"}, "12"),
        ({"token": folder / "t"}, "outside"),
        ({"token": tmp_path / "notes.txt"}, "not a veilface"),
    ]:
        with pytest.raises(SecretError, match=cause):
            gallery.enroll("s4", **capture(4), **secret)
    assert (tmp_path / "notes.txt").read_text() == "not a token"


def test_on_the_command_line(gallery, folder, key_file, photos, monkeypatch):
    samples = ["--face", photos / "face-2-0.png", "--iris", photos / "iris-2-0.png"]
    samples += ["--key-file", key_file]

    def status(verb, typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return command(verb, folder, "s2", *samples, "--passphrase").returncode

    assert status("enroll", PASSPHRASE + "\n") == 0
    assert status("verify", PASSPHRASE.replace("\u00e9", "e\u0301")) == 0
    assert status("verify", "something else") == 2
    assert json.loads(command("identify", folder, *samples, "--json").stdout)["not_searched"] == 1
