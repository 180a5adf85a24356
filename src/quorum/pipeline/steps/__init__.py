"""The steps that the daemon takes a task through. Each can be repeated after a crash."""
