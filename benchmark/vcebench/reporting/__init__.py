"""From stored results, through one table, to every format."""
