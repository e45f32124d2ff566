"""Bins and encodes features, learning from the training rows only."""
