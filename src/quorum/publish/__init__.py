"""The report as one review on a pull request."""
