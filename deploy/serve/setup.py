"""The serving install: all of sluport's code, with only the libraries that answering needs.

It has sluport's own name, so that no environment holds the code twice. The versions of the
libraries are those of the root's pyproject.toml.
"""

import re
import runpy
import tomllib
from pathlib import Path

from setuptools import setup

ROOT = "../../"
PROJECT = tomllib.loads(Path(ROOT, "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
ANSWERING = [
    *("babel", "fsspec", "numpy", "pydantic", "python-dateutil", "rapidfuzz", "regex"),
    *("py3langid", "sacremoses", "simplemma", "unicode-rbnf"),
    *("fastapi", "httptools", "prometheus-client", "typer", "uvicorn", "uvloop"),
]


def bounded(names: list[str], requirements: list[str]) -> list[str]:
    by_name = {re.split(r"[^\w.-]", each)[0]: each for each in requirements}
    return [by_name[name] for name in names]


setup(
    name=PROJECT["name"],
    version=PROJECT["version"],
    description="sluport, for tagging and serving alone",
    license_expression=PROJECT["license"],
    python_requires=PROJECT["requires-python"],
    install_requires=bounded(ANSWERING, PROJECT["dependencies"]),
    extras_require={name: EXTRAS[name] for name in ("neural", "speech", "s3")}
    | {"gcp": bounded(["gcsfs"], EXTRAS["gcp"])},
    entry_points={"console_scripts": [" = ".join(each) for each in PROJECT["scripts"].items()]},
    **runpy.run_path(f"{ROOT}setup.py")["layout"](ROOT),
)
