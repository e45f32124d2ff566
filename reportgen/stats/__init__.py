"""Statistics as pure functions of arrays.

Throughout, `count` is the number of cases that a row stands for, `weight` is each case's sampling weight, `mass` is a
sum of weights (count times weight), and `square` is a sum of squared weights.
"""
