"""Makes every weight in a model pack. The networks need the `train` extra."""
