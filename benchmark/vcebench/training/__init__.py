"""The one training loop, and the parts that strategies are built from."""
