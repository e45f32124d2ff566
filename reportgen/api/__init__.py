"""Holds the functions that a program calls, `build`, `check` and `verify`, and the steps behind them."""
