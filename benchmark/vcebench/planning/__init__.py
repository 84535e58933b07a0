"""From a suite to its cells, and what each still needs."""
