"""Ordinary face and iris matchers, to set beside veilface."""
