"""Turns the spec's files into samples of rows, in four steps.

1. `sources.open_columns` reads each file into a sheet of untyped cells (`readers`), without its totals (`footers`).
2. `columns.Columns` types a column when it is asked for (`typed`, `parsing`), or derives it (`expressions`).
3. `prepare.prepare` reads the outcome, applies the exclusions and builds weighted `rows.Rows` (`preparation`).
4. It then divides those rows into the samples of a `rows.Dataset` (`samples`), which `section` describes.
"""
