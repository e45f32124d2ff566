"""Turns Results into documents. Nothing here computes a statistic.

`compose` builds one outline, which holds the document's words and no markup. Each renderer in `formats` writes that
outline as one type of file.
"""
