"""The test protocol, error rates and their intervals."""
