"""What the kinds of decision tree share."""
