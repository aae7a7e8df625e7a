"""Times the encrypted gallery beside the usual ways to match under SEAL. Needs 6 GB of disk."""

import argparse
import json
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import seal
import tenseal
from common import milliseconds, peak_megabytes, random_codes

from veilface.experiments.encryption import Bfv
from veilface.fusion.code import CodeShape
from veilface.gallery.stores import factory
from veilface.gallery.stores.encrypted import scheme
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.store import Enrolment, Store, compare_with, probe_from
from veilface.packs.pack import ModelPack

PACKING = scheme.Packing(CodeShape())


def one_to_one() -> dict[str, float]:
    """Encrypt, score, decrypt. Ours alone also serialises both ways and masks the reply."""
    reference, probe = random_codes(2)
    cipher = scheme.Cipher(scheme.new_secret_key(), PACKING)
    rows = PACKING.stored_form(np.tile(reference, (PACKING.page.capacity, 1)))
    stored = cipher.pack(PACKING.page, rows)

    def ours() -> None:
        page, encrypted = scheme.load([*stored, cipher.page_probe(probe)], 2)
        cipher.page_scores(scheme.score_page(PACKING, page, encrypted, 0), 0)

    bfv = Bfv()
    batched = bfv.encrypt(reference, batched=True)

    def batched_bfv() -> None:
        bfv.decrypt(bfv.score(bfv.encrypt(probe, batched=True), batched, len(probe)))

    context = tenseal.context(tenseal.SCHEME_TYPE.CKKS, 8192, coeff_mod_bit_sizes=[60, 40, 40, 60])
    context.global_scale = 2**40
    context.generate_galois_keys()
    vector = tenseal.ckks_vector(context, reference)

    def tenseal_dot() -> None:
        tenseal.ckks_vector(context, probe).dot(vector).decrypt()

    return {
        "verify_ms": milliseconds(ours, 300),
        "reference_bytes": len(stored[0]),
        "batched_bfv_ms": milliseconds(batched_bfv, 50),
        "tenseal_ms": milliseconds(tenseal_dot, 20),
    }


def plain_loop_milliseconds(size: int) -> float:
    """One CKKS ciphertext a dimension, N = 4096, on one core. It scores one block over and over."""
    parameters = seal.EncryptionParameters(seal.scheme_type.ckks)
    parameters.set_poly_modulus_degree(4096)
    parameters.set_coeff_modulus(seal.CoeffModulus.Create(4096, [40, 29, 40]))
    context = seal.SEALContext(parameters)
    key = seal.KeyGenerator(context).secret_key()
    encoder = seal.CKKSEncoder(context)
    evaluator = seal.Evaluator(context)
    encryptor = seal.Encryptor(context, key)
    decryptor = seal.Decryptor(context, key)
    codes = random_codes(2048).astype(float)
    block = [
        encryptor.encrypt_symmetric(encoder.encode(column.copy(), 2.0**29)) for column in codes.T
    ]

    def search() -> None:
        probe = [
            encryptor.encrypt_symmetric(encoder.encode(float(number), 2.0**29))
            for number in codes[0]
        ]
        for _ in range(0, size, 2048):
            total = evaluator.multiply(block[0], probe[0])
            for stored, number in zip(block[1:], probe[1:], strict=True):
                evaluator.add_inplace(total, evaluator.multiply(stored, number))
            encoder.decode(decryptor.decrypt(total))

    return milliseconds(search, 3)


def _time_store(store: Store, codes: np.ndarray) -> dict[str, float]:
    probe = probe_from(store.pack, codes[-1])
    first_search_ms = milliseconds(lambda: store.search(probe, 5), 1)
    found = store.search(probe, 5).scores
    assert next(iter(found)) == f"s{len(codes) - 1}"
    clear = compare_with(store.pack, probe, {name: codes[int(name[1:])] for name in found})
    errors = [own.fused - clear[name].fused for name, (own,) in found.items()]
    numbers = count()

    def add_one() -> None:
        store.enroll([Enrolment(f"t{next(numbers)}", {"left": codes[0]})])

    def remove_one() -> None:
        store.remove([f"s{next(numbers)}"], lambda key, history: history)

    return {
        "first_search_ms": first_search_ms,
        "search_ms": milliseconds(lambda: store.search(probe, 5), 5),
        "largest_error": float(np.abs(errors).max()),
        "verify_through_the_server_ms": milliseconds(lambda: store.scores("s7", probe), 100),
        "add_one_ms": milliseconds(add_one, 9),
        "remove_one_ms": milliseconds(remove_one, 5),
    }


def one_to_many(size: int) -> dict[str, float]:
    """Through a real gallery's client, messages, server and database."""
    codes = random_codes(size)
    people = (Enrolment(f"s{n}", {"left": code}) for n, code in enumerate(codes))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "gallery")
        key_file = Path(scratch, "key")
        factory.create_encrypted_store(place_of(folder), key_file, ModelPack(), people)
        with closing(factory.open_store(place_of(folder), key_file)) as store:
            figures = _time_store(store, codes)
        figures["disk_bytes_a_template"] = (folder / "encrypted.sqlite").stat().st_size / size
    block = scheme.Cipher(scheme.new_secret_key(), PACKING).block_probe(codes[0])
    figures["search_bytes_a_template"] = sum(map(len, block)) / PACKING.block.capacity
    figures["main_process_megabytes"] = peak_megabytes()
    figures["plain_loop_ms"] = plain_loop_milliseconds(size)
    return figures | {"speedup": figures["plain_loop_ms"] / figures["search_ms"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()
    results = one_to_one()
    results["verify_speedup"] = results["batched_bfv_ms"] / results["verify_ms"]
    results["verify_speedup_over_tenseal"] = results["tenseal_ms"] / results["verify_ms"]
    for size in sorted(options.sizes):
        results |= {f"{size}/{name}": value for name, value in one_to_many(size).items()}
    results["search_speedup"] = min(results[f"{size}/speedup"] for size in options.sizes)
    lines = (f"{name:<44}{value:14.4f}" for name, value in results.items())
    print(json.dumps(results) if options.json else "\n".join(lines))
