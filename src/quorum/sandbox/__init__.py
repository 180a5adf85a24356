"""One fence policy, its back ends and the one process supervisor."""
