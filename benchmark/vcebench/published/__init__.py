"""Published boards: small records of a leaderboard, which others can rank their rows with."""
