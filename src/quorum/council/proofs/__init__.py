"""Has seats write scripts that show their findings, and runs those in a sandbox."""
