"""Runs the command line as `python -m reportgen`."""

from reportgen.cli import app

app(prog_name="reportgen")
