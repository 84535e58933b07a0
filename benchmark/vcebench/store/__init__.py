"""Trainings, evaluations and leaderboards on disk."""
