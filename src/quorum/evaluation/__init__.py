"""`quorum eval`: scores the seats on the bugs that a repository has had and has fixed."""
