"""From a file to samples: reading, typing, exclusions and splits."""
