"""One file for each place that is searched."""
