"""The template protection schemes that the audit attacks."""
