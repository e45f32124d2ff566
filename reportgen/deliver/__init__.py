"""Turns `Results` into the files and messages that people receive, and compares packs."""
