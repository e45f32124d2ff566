"""Draws the charts that the results describe."""
