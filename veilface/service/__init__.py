"""The HTTP service: an ordinary gallery's verbs, or the keyless side of an encrypted one."""
