"""The kinds of evaluation. Every entry here but `base`, `evidence` and `common` is one kind."""
