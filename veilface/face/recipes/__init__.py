"""How the face networks are trained. Needs the `train` extra."""
