"""Divides rows into samples and folds, draws subsamples, and weights each sample for censoring."""
