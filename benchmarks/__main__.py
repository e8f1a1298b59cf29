"""Run one benchmark, and end with its figures as one line of JSON."""

import argparse
import json
import pkgutil
from importlib import import_module

import benchmarks

PARTS = {"__main__", "serving", "archive", "timing", "baseline", "films", "peer"}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("name", choices=sorted({m.name for m in pkgutil.iter_modules(benchmarks.__path__)} - PARTS))
parser.add_argument("options", nargs=argparse.REMAINDER)
arguments = parser.parse_args()
print(json.dumps(import_module(f"benchmarks.{arguments.name}").main(arguments.options)))
