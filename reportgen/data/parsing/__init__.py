"""Understands values as people write them: numbers, dates and mistyped labels."""
