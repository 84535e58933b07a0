"""Planning a suite, and running its cells on this machine or a cluster."""
