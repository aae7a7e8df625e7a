"""The attacks that the audit runs on every scheme."""
