"""Measurements on a data set. Needs the `experiments` extra."""
