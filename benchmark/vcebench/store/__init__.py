"""The files that a run leaves, and reading them back."""
