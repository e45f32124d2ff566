"""The author's part of a pack: prose, findings, sign-off and house style."""
