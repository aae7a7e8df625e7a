"""From an eye photo to masked, unwrapped iris texture."""
