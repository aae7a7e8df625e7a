"""How the iris networks are trained. Needs the `train` extra."""
