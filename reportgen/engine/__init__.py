"""Checks a spec against its data, runs it, and assembles the results."""
