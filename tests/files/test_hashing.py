"""The expected values are fixed: the keys of stored completions are made of these hashes."""

import hashlib

from bigotok.files.hashing import canonical, digest, file_digest, seed_from, seed_of_text

SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_canonical_json_has_sorted_keys_no_spaces_and_only_ascii():
    assert canonical({"b": (1, 2.0), "a": "é"}) == r'{"a":"\u00e9","b":[1,2.0]}'


def test_a_digest_is_the_sha256_of_the_canonical_json():
    assert digest({"b": None, "a": 1}) == hashlib.sha256(b'{"a":1,"b":null}').hexdigest()


def test_a_seed_is_the_first_63_bits_of_a_sha256():
    assert seed_of_text("abc") == int(SHA256_OF_ABC[:16], 16) // 2
    assert seed_from(1, "item") == seed_of_text('[1,"item"]')


def test_parts_that_would_join_into_the_same_text_give_different_seeds():
    assert seed_from("ab", "c") != seed_from("a", "bc")


def test_a_files_digest_is_the_sha256_of_its_bytes(tmp_path):
    (tmp_path / "file").write_bytes(b"abc")
    assert file_digest(tmp_path / "file") == SHA256_OF_ABC
