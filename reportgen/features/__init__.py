"""Binning and encoding, learned on training rows only."""
