"""The whole procedure that turns training rows into a predictor."""
