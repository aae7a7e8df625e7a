"""From each released format of a gallery to the next. Opening a gallery runs them.

A migration is all or nothing, and a gallery that cannot be written is read as it is. Key files and
exports need none: their readers take every format.
"""
