"""The ordinary gallery's store, in which each reference is a surrogate face."""
