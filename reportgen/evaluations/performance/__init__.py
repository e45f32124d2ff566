"""The section of headline figures, which every pack has."""
