"""Holds the steps that turn typed columns into rows: the outcome, the exclusions, the weights and their checks."""
