"""From frame records to checked, decoded, split and budgeted frames."""
