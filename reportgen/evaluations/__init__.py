"""The kinds of evaluation, one to a file, and the headline figures that every pack has."""
