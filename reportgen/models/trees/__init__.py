"""Decision trees: CART as rpart grows it, and C4.5."""
