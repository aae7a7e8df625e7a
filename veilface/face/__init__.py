"""From a face photo to an aligned crop."""
