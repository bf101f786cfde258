from importlib import import_module

from analyses import STUDIES
from analyses.page import run

run(*(import_module(f"analyses.{name}").study for name in STUDIES))
