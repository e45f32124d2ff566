"""Gives access to the computer that a build runs on: the cache, files, the clock and the registry of kinds."""
