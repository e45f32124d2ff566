"""Evaluations that look inside a model, by asking it to predict cases whose features were changed."""
