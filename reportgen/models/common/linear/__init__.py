"""What the models that are linear in their terms share."""
