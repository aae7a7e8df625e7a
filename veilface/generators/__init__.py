"""Drawing a code as a face, and reading it back."""
