"""Model packs: reading, checking, fitting and writing them, and from an image to a code."""
