"""From frames to masks, and from masks to scores."""
