"""A gallery's key, and the secrets that subjects hold themselves."""
