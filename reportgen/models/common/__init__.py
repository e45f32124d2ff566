"""Base classes, options and helpers that several kinds of model share."""
