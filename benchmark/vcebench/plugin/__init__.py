"""The hooks, what plugins hand over through them, and finding plugins by name."""
