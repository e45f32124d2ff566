"""Reads, validates and stores the TOML spec."""
