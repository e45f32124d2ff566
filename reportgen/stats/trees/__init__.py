"""Grows and prunes classification trees for a binary outcome, by CART and by C4.5.

Trees grow breadth first: all the nodes at one depth, of any number of trees, are split in one pass over the rows.
Throughout, a row's count is how many cases it stands for, and its mass is that count times its sampling weight.
"""
