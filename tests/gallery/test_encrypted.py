"""What is particular to an encrypted gallery. test_gallery and test_durability run its verbs."""

import hashlib
import json
import sqlite3
from contextlib import closing

import httpx
import msgspec
import numpy as np
import pytest
from conftest import capture, command, random_codes, veilface
from hypothesis import given
from hypothesis import strategies as st

from veilface import Gallery, errors
from veilface.experiments import encryption
from veilface.fusion.code import CodeShape
from veilface.fusion.decision import compare
from veilface.gallery.stores.encrypted import messages as m
from veilface.gallery.stores.encrypted import scheme, session, shards
from veilface.gallery.stores.encrypted.client import EncryptedStore
from veilface.gallery.stores.encrypted.server import Server
from veilface.gallery.stores.factory import create_encrypted_store
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.store import Enrolment, probe_from
from veilface.manifest import read_manifest


@pytest.fixture
def encrypted():
    return True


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


@given(st.integers(0, 10**6), st.integers(1, 128), st.integers(1, 128), st.data())
def test_a_reply_holds_two_scores_and_nothing_else(seed, face_length, iris_length, data):
    shape = CodeShape(face_length, iris_length)
    packing = scheme.Packing(shape)
    position = data.draw(st.sampled_from([0, 1, packing.page.capacity - 1]))
    cipher = scheme.Cipher(scheme.new_secret_key(), packing)
    probe, *codes = random_codes(packing.page.capacity + 1, seed, shape)
    stored = cipher.pack(packing.page, packing.stored_form(np.array(codes)))
    page, encrypted = scheme.load([*stored, cipher.page_probe(probe)], 2)
    first, second = (scheme.score_page(packing, page, encrypted, position) for _ in range(2))

    found = cipher.page_scores(first, position)
    clear = compare(probe, codes[position], shape)
    assert (found.face, found.iris) == pytest.approx((clear.face, clear.iris), abs=0.001)
    assert np.isclose(cipher.decrypt(first), cipher.decrypt(second), rtol=0, atol=1e-7).sum() == 2
    whole_modulus = scheme.MODULUS / scheme.SCALE**2
    assert cipher.decrypt(first).std() == pytest.approx(whole_modulus / 12**0.5, rel=0.06)


def test_many_blocks_across_processes(folder, key_file, pack, monkeypatch):
    monkeypatch.setattr(shards, "SMALL_GALLERY", 1)
    monkeypatch.setattr(shards, "CORES", 2)
    codes = random_codes(4100)
    people = (Enrolment(str(n), {"left": code}) for n, code in enumerate(codes))
    create_encrypted_store(place_of(folder), key_file, pack, people)
    with Gallery.open(folder, key_file) as gallery:
        for change in (lambda: gallery.remove("2041"), gallery.rotate_key):
            change()
            for n in (0, 2040, 2041, 4099):
                probe = probe_from(pack, codes[n])
                found = gallery.store.search(probe, 5)
                clear = compare(probe.centred, pack.centring(codes), pack.shape)
                best = next(str(k) for k in np.argsort(-clear.fused) if k != 2041)
                assert best in found.scores and found.searched == 4099
                for subject, (scores,) in found.scores.items():
                    expected = clear.face[int(subject)], clear.iris[int(subject)]
                    assert (scores.face, scores.iris) == pytest.approx(expected, abs=0.001)
        assert gallery.store.scores("4099", probe).scores["left"].fused > 0.999


def test_a_write_too_large_for_one_message(folder, key_file, pack, monkeypatch):
    monkeypatch.setattr(session, "MOST_BYTES", 4 * 2**20)
    codes = random_codes(2042)
    people = (Enrolment(str(n), {"left": code}) for n, code in enumerate(codes))
    create_encrypted_store(place_of(folder), key_file, pack, people)
    wire = Recorder(Server(folder))
    with closing(EncryptedStore(place_of(folder), key_file, wire)) as store:
        swapped = {"0": codes[2041], "2041": codes[0]}
        store.enroll([Enrolment(name, {"unspecified": swapped[name]}, True) for name in swapped])
        assert 2**20 < max(map(len, wire.requests)) < 4.1 * 2**20
        for name, code in [*swapped.items(), ("1", codes[1])]:
            assert next(iter(store.search(probe_from(pack, code), 5).scores)) == name
    assert len(stored_units(folder)) == 2 + 205


def test_adding_one_person_fetches_nothing(wire, folder, key_file):
    EncryptedStore(place_of(folder), key_file, wire).enroll(
        [Enrolment("new", {"left": random_codes(1)[0]})]
    )
    assert [type(m.read(request, m.Request)[1]) for request in wire.requests] == [
        m.Describe,
        m.Look,
        m.Write,
        m.Look,
    ]


def test_removal_leaves_no_residue(gallery, folder, key_file):
    before = stored_units(folder)
    gallery.enroll("someone-to-forget", **capture(2))
    gallery.remove("someone-to-forget")
    gallery.remove("s0")
    file, cipher = (
        (folder / "encrypted.sqlite").read_bytes(),
        scheme.Cipher(secret_key(key_file), scheme.Packing(CodeShape())),
    )
    assert b"someone-to-forget" not in file
    assert not any(unit[at : at + 32] in file for unit in before for at in (500, 9000, 30_000))
    for unit in map(msgspec.msgpack.decode, stored_units(folder)):
        numbers = np.concatenate(list(map(cipher.decrypt, unit)))
        assert (
            np.count_nonzero(np.abs(numbers) > 1e-5) <= 100
        )  # those of s1; the rest is fresh noise
    assert gallery.identify(**capture(1, 1)).subject == "s1"


def test_bad_messages_change_nothing(wire, folder, key_file):
    store = EncryptedStore(place_of(folder), key_file, wire)
    store.enroll([Enrolment("new", {"left": random_codes(1)[0]})])
    key_id, write = m.read(wire.requests[-2], m.Request)
    write.revision, write.slots, before = (
        write.revision + 1,
        {"other": {"left": 3}},
        stored_units(folder),
    )
    write.sealed_codes = {3: b""}
    good, (page, block) = m.write(key_id, write), write.units

    def changed(**fields):
        return m.write(key_id, msgspec.structs.replace(write, **fields))

    cut = m.Unit("block", 0, [*block.ciphertexts[:-1], block.ciphertexts[-1][:-9]])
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
        (m.write(key_id, m.Commit(write.revision, "1" * 16, b"", b"", "", None)), "MessageError"),
    ]:
        assert m.read(wire.handle(message), m.Failure)[1].error == error
    assert (stored_units(folder), sorted(store.subjects())) == (before, ["new", "s0", "s1"])
    assert m.read(wire.handle(good), m.Done)


def test_a_damaged_reply_is_an_error_and_no_score(wire, folder, key_file):
    store = EncryptedStore(place_of(folder), key_file, wire)
    wire.handle = lambda message: wire.channel.handle(message)[:-5]
    with pytest.raises(errors.MessageError, match="checksum"):
        store.scores("s0", probe_from(store.pack, random_codes(1)[0]))


def test_a_malformed_reply_is_an_error_and_no_score(wire, folder, key_file):
    store = EncryptedStore(place_of(folder), key_file, wire)
    probe = probe_from(store.pack, random_codes(1)[0])
    stranger = scheme.Cipher(scheme.new_secret_key(), scheme.Packing(CodeShape()))
    noise = stranger.page_probe(probe.code)
    verbs = {
        m.Verified: lambda: store.scores("s0", probe),
        m.Searched: lambda: store.search(probe, 5),
        m.Fetched: lambda: store.remove(["s0"], lambda key, history: history),
        m.Standing: lambda: store.enroll([Enrolment("new", {"left": probe.code})]),
    }

    def assert_refused(kind, change):
        def handle(message):
            edition, reply = m.read(
                wire.channel.handle(message), kind | m.Standing | m.SealedLearned
            )
            if isinstance(reply, kind):
                reply = msgspec.structs.replace(reply, **change(reply))
            return m.write(edition, reply)

        wire.handle = handle
        with pytest.raises(errors.MessageError):
            verbs[kind]()

    assert_refused(m.Verified, lambda reply: {"replies": {"left": (0, b"junk")}})
    assert_refused(m.Verified, lambda reply: {"replies": {"left": (99, noise)}})
    assert_refused(m.Verified, lambda reply: {"replies": {"left": (0, noise)}})
    assert_refused(m.Searched, lambda reply: {"blocks": []})
    assert_refused(m.Searched, lambda reply: {"blocks": [(reply.blocks[0][0], noise, noise)]})
    assert_refused(m.Searched, lambda reply: {"blocks": [(b"junk", *reply.blocks[0][1:])]})
    assert_refused(m.Searched, lambda reply: {"blocks": [(b"\x90", *reply.blocks[0][1:])]})
    assert_refused(m.Fetched, lambda reply: {"ciphertexts": []})
    assert_refused(m.Standing, lambda reply: {"free": []})


def test_wrong_keys_and_edited_headers(gallery, folder, key_file, tmp_path):
    Gallery.create(tmp_path / "other", tmp_path / "other.key", encrypted=True).close()
    with pytest.raises(errors.WrongKeyError):
        Gallery.open(folder, tmp_path / "other.key")
    for change, error in [
        ("tag = zeroblob(32)", errors.EditedError),
        ("format = 3", errors.NewerFormatError),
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
    converted = command("encrypt", folder, tmp_path / "new", "--key-file", key_file, "--json")
    assert json.loads(converted.stdout)["left_out"] == ["s2"]
    samples = ["--face", photos / "face-0-0.png", "--iris", photos / "iris-0-0.png", "--json"]
    verified = command("verify", tmp_path / "new", "s0", *samples)
    assert json.loads(verified.stdout)["score"] == pytest.approx(1, abs=0.001)
    assert gallery.subjects() == ["s0", "s1", "s2"]
    command("init", tmp_path / "empty", "--encrypted").check_returncode()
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
