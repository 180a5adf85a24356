"""`quorum team`: the team server, its operator's commands, and joining one."""
