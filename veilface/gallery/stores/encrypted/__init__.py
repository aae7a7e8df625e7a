"""A gallery whose server matches ciphertexts, and never holds a key."""
