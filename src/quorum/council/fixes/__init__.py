"""Has raisers write patches for a finished review, tests those, and applies them on request."""
