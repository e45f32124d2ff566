"""The kinds of model, each in its own module or package."""
