"""Sharing work among processes, on this machine or a cluster."""
