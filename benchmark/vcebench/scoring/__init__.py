"""From predicted masks to scores, and from scores to statistics."""
