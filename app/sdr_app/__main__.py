"""`python -m sdr_app`, which is how `accelerate launch` starts the command line."""

from sdr_app.cli import run_program

run_program()
