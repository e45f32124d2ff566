"""The code that several kinds of evaluation share, since no kind imports another."""
