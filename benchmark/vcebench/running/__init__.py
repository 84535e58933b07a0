"""Running a suite, and running one cell."""
