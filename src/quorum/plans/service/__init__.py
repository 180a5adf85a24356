"""The use cases. Each takes a board and an actor, and is called through a `BoardClient`.

They check whose plan it is. Whether a caller may read, write or rule at all is for its front to
check. Functions that take no actor are parts that the use cases share.
"""
