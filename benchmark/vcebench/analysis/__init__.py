"""From stored scores to pooled rows, intervals and comparisons."""
