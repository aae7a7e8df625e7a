"""The 100-number code, its keyed rotation and the decision rule."""
