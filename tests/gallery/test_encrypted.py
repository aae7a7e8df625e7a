"""What is particular to an encrypted gallery. test_gallery and test_durability run its verbs."""

import hashlib
import json
import sqlite3
from contextlib import closing

import httpx
import msgspec
import numpy as np
import pytest
from conftest import capture, veilface
from hypothesis import given
from hypothesis import strategies as st

from veilface import Gallery, errors
from veilface.experiments import encryption
from veilface.fusion.code import join
from veilface.fusion.decision import compare
from veilface.gallery.stores.encrypted import messages as m
from veilface.gallery.stores.encrypted import scheme, shards
from veilface.gallery.stores.encrypted.client import EncryptedStore
from veilface.gallery.stores.encrypted.creation import create
from veilface.gallery.stores.encrypted.server import Server
from veilface.gallery.stores.store import Enrolment
from veilface.manifest import read_manifest


@pytest.fixture
def encrypted():
    return True


def random_codes(count, seed=0):
    return join(*np.random.default_rng(seed).normal(size=(2, count, 50)))


def secret_key(key_file):
    return bytes.fromhex(json.loads(key_file.read_text())["keys"][0]["secret"])


def stored_units(folder):
    with closing(sqlite3.connect(folder / "encrypted.sqlite")) as connection:
        return [row[0] for row in connection.execute("SELECT ciphertexts FROM units")]


class Recorder:
    """Stands between a client and its server."""

    def __init__(self, channel):
        self.channel, self.requests, self.replies = channel, [], []

    def handle(self, message):
        self.requests.append(message)
        self.replies.append(self.channel.handle(message))
        return self.replies[-1]

    def close(self):
        self.channel.close()


@pytest.fixture
def wire(gallery, folder):
    with closing(Recorder(Server(folder))) as recorder:
        yield recorder


@given(st.integers(0, 10**6), st.integers(0, scheme.PAGE.capacity - 1))
def test_a_reply_holds_two_scores_and_nothing_else(seed, position):
    cipher, (probe, *codes) = scheme.Cipher(scheme.new_secret_key()), random_codes(11, seed)
    page, encrypted = scheme.load(
        [*cipher.pack(scheme.PAGE, scheme.stored_form(np.array(codes))), cipher.page_probe(probe)],
        2,
    )
    first, second = (scheme.score_page(page, encrypted, position) for _ in range(2))
    found, clear = cipher.page_scores(first, position), compare(probe, codes[position])
    assert (found.face, found.iris) == pytest.approx((clear.face, clear.iris), abs=0.001)
    assert np.isclose(cipher.decrypt(first), cipher.decrypt(second), rtol=0, atol=1e-7).sum() == 2
    whole_modulus = scheme.MODULUS / scheme.SCALE**2
    assert cipher.decrypt(first).std() == pytest.approx(whole_modulus / 12**0.5, rel=0.06)


def test_many_blocks_across_processes(folder, key_file, pack, monkeypatch):
    monkeypatch.setattr(shards, "SMALL_GALLERY", 1)
    monkeypatch.setattr(shards, "CORES", 2)
    codes = random_codes(4100)
    create(
        folder, key_file, pack, (Enrolment(str(n), {"left": code}) for n, code in enumerate(codes))
    )
    with closing(EncryptedStore(Server(folder), key_file)) as store:
        for change in (lambda: store.remove("2041"), store.rotate_key):
            change()
            for n in (0, 2040, 2041, 4099):
                found, clear = store.search(codes[n], 5), compare(codes[n], codes)
                expected = [str(k) for k in np.argsort(-clear.fused) if k != 2041][:5]
                assert (next(iter(found.scores)), found.searched) == (expected[0], 4099)
                for subject, (scores,) in found.scores.items():
                    assert (scores.face, scores.iris) == pytest.approx(
                        (clear.face[int(subject)], clear.iris[int(subject)]), abs=0.001
                    )
        assert store.scores("4099", codes[4099])["left"].fused == pytest.approx(1, abs=0.001)


def test_adding_one_person_fetches_nothing(wire, key_file):
    EncryptedStore(wire, key_file).enroll([Enrolment("new", {"left": random_codes(1)[0]})])
    assert [type(m.read(request, m.Request)[1]) for request in wire.requests] == [
        m.Describe,
        m.Look,
        m.Write,
    ]


def test_removal_leaves_no_residue(gallery, folder, key_file):
    before = stored_units(folder)
    gallery.enroll("someone-to-forget", **capture(2))
    gallery.remove("someone-to-forget")
    gallery.remove("s0")
    file, cipher = (folder / "encrypted.sqlite").read_bytes(), scheme.Cipher(secret_key(key_file))
    assert b"someone-to-forget" not in file
    assert not any(unit[at : at + 32] in file for unit in before for at in (500, 9000, 30_000))
    for unit in map(msgspec.msgpack.decode, stored_units(folder)):
        numbers = np.concatenate(list(map(cipher.decrypt, unit)))
        assert (
            np.count_nonzero(np.abs(numbers) > 1e-5) <= 100
        )  # those of s1; the rest is fresh noise
    assert gallery.identify(**capture(1, 1)).subject == "s1"


def test_bad_messages_change_nothing(wire, folder, key_file):
    store = EncryptedStore(wire, key_file)
    store.enroll([Enrolment("new", {"left": random_codes(1)[0]})])
    key_id, write = m.read(wire.requests[-1], m.Request)
    write.revision, write.slots, before = (
        write.revision + 1,
        {"other": {"left": 3}},
        stored_units(folder),
    )
    good, (page, block) = m.write(key_id, write), write.units

    def changed(**fields):
        return m.write(key_id, msgspec.structs.replace(write, **fields))

    cut = m.Unit("block", 0, [*block.ciphertexts[:-1], block.ciphertexts[-1][:-9]], replaces=False)
    for message, error in [
        (b"", "MessageError"),
        (good[:-1], "MessageError"),
        (good[:99] + bytes([good[99] ^ 1]) + good[100:], "MessageError"),
        (hashlib.sha256(b"junk").digest() + b"junk", "MessageError"),
        (m.write("0" * 16, write), "WrongKeyError"),
        (changed(revision=0), "ConflictError"),
        (changed(units=[page]), "MessageError"),
        (changed(units=[page, cut]), "MessageError"),
        (changed(slots={"other": {"left": 0}}), "MessageError"),
        (m.write(key_id, m.Search([b"junk"] * 100)), "MessageError"),
        (m.write(key_id, m.Commit(write.revision, "1" * 16, b"")), "MessageError"),
    ]:
        assert m.read(wire.handle(message), m.Failure)[1].error == error
    assert (stored_units(folder), sorted(store.subjects())) == (before, ["new", "s0", "s1"])
    assert m.read(wire.handle(good), m.Done)


def test_a_damaged_reply_is_an_error_and_no_score(wire, key_file):
    store = EncryptedStore(wire, key_file)
    wire.handle = lambda message: wire.channel.handle(message)[:-5]
    with pytest.raises(errors.MessageError, match="checksum"):
        store.scores("s0", random_codes(1)[0])


def test_wrong_keys_and_edited_headers(gallery, folder, key_file, tmp_path):
    Gallery.create(tmp_path / "other", tmp_path / "other.key", encrypted=True).close()
    with pytest.raises(errors.WrongKeyError):
        Gallery.open(folder, tmp_path / "other.key")
    for change, error in [
        ("tag = zeroblob(32)", errors.EditedError),
        ("format = 2", errors.NewerFormatError),
    ]:
        with closing(sqlite3.connect(folder / "encrypted.sqlite")) as connection, connection:
            connection.execute(f"UPDATE header SET {change}")
        with pytest.raises(error):
            Gallery.open(folder, key_file)


def test_what_it_does_not_offer(gallery):
    with pytest.raises(errors.VeilfaceError, match="no surrogates"):
        gallery.renew("s0")
    with pytest.raises(errors.SecretError):
        gallery.enroll("s2", **capture(2), passphrase="five quiet herons wade past")


def test_no_secret_key_reaches_the_server_s_process(gallery, folder, key_file, serve, monkeypatch):
    service, sent, post = serve(folder), [], httpx.Client.post
    monkeypatch.setattr(
        httpx.Client,
        "post",
        lambda self, *a, content: sent.append(content) or post(self, *a, content=content),
    )
    keys = [secret_key(key_file)]
    with Gallery.open(service.url, key_file, access_token=service.tokens["encrypted"]) as remote:
        remote.enroll("s2", **capture(2))
        remote.rotate_key()
        remote.remove("s0")
        assert (
            remote.verify("s2", **capture(2, 1))
            and remote.identify(**capture(1, 1)).subject == "s1"
        )
    keys.append(secret_key(key_file))
    pieces = [
        form
        for key in keys
        for at in (200, 8000, 16000)
        for form in (key[at : at + 24], key[at : at + 24].hex().encode())
    ]
    seen = [*sent, *(path.read_bytes() for path in folder.rglob("*") if path.is_file())]
    assert len(sent) > 10 and not any(piece in content for piece in pieces for content in seen)
    assert any(piece in key_file.read_bytes() for piece in pieces)
    assert '"removed": ["s0"]' in service.audit_log.read_text()
    with pytest.raises(errors.GalleryError, match="401"):
        Gallery.open(service.url, key_file, access_token="wrong")
    assert "takes no key" in veilface("serve", folder, "--key-file", key_file).stderr


@pytest.mark.parametrize("encrypted", [False])
def test_conversion_and_the_command_line(gallery, folder, key_file, photos, tmp_path):
    gallery.enroll("s2", **capture(2), token=tmp_path / "s2.token")
    converted = veilface(
        "encrypt", folder, tmp_path / "new", "--key-file", key_file, "--json", check=True
    )
    assert json.loads(converted.stdout)["left_out"] == ["s2"]
    samples = ["--face", photos / "face-0-0.png", "--iris", photos / "iris-0-0.png", "--json"]
    assert json.loads(veilface("verify", tmp_path / "new", "s0", *samples).stdout)[
        "score"
    ] == pytest.approx(1, abs=0.001)
    assert gallery.subjects() == ["s0", "s1", "s2"]
    veilface("init", tmp_path / "empty", "--encrypted", check=True)
    assert (tmp_path / "empty" / "encrypted.sqlite").exists()


def test_the_published_protocol_gives_inner_products():
    rows = list(encryption.costs([64]))
    assert [row["method"] for row in rows] == ["unbatched", "batched"] and all(
        row["error"] < 0.005 for row in rows
    )
    assert rows[0]["kb"] == pytest.approx(64 * rows[1]["kb"], rel=0.01)


def test_real_people_score_as_in_the_clear(data, pack):
    rows = {
        row.pop("scores"): row
        for row in encryption.accuracy(read_manifest(data / "test.csv").samples[:150], pack)
    }
    assert (
        rows["encrypted gallery"].pop("largest_error") < 0.005 < rows["step 0.1"]["largest_error"]
    )
    assert rows["encrypted gallery"].items() <= rows["clear"].items()
