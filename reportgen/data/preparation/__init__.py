"""Turns typed columns into rows: reads the outcome, applies the exclusions, and computes and checks the weights."""
