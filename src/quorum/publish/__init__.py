"""Posts a report as one review on a pull request."""
