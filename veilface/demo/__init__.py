"""Synthetic subjects, and the demo that runs on them."""
