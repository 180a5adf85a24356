"""The seat helper runs seats for a host whose own sandbox keeps ours from starting."""
