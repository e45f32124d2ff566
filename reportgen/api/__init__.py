"""What a program calls: `build`, `check` and `verify`."""
