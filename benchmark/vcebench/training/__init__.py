"""The one training loop, and its acceleration."""
