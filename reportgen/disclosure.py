"""What a pack, a log or the cache may tell about individuals."""

# No level, cell or leaf with fewer cases than this is described.
FEW_CASES = 5
