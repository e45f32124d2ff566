"""Gives a column its type, and makes it consistent across files."""
