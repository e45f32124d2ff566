"""What several kinds of evaluation share."""
