"""Feature encoding, rules and exhibits that the CART and C4.5 trees share."""
