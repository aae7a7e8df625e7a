"""Where references are kept: as surrogates, or as ciphertexts."""
