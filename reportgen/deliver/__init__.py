"""From Results to the files that people receive."""
