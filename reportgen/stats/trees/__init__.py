"""Classification trees for two outcomes. All the nodes at one depth, of any number of trees, are split at once."""
