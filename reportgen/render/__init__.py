"""From Results to documents. Nothing here computes a statistic."""
