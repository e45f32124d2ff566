"""Parses and evaluates the spec's expressions, which define derived columns, exclusions and samples."""
