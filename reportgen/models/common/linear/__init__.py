"""Design matrices, binomial fits and coefficient tables for models that are linear in their terms."""
