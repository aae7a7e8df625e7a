"""How the generators and the reader are trained. Needs the `train` extra."""
