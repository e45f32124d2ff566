"""One module for each kind of source. Each makes a `Sheet`, and leaves the typing of its columns to `Cells`."""
