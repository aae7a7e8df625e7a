"""Figures, pages and tables, and the keeping of earlier results."""
