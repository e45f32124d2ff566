"""Reads each kind of source into a `Sheet`, and leaves the typing of its columns to `Cells`."""
