"""Checks that users run on their own data and plugins."""
