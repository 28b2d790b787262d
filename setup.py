"""Installs each top-level source folder as `sluport.<folder>`; pyproject.toml has the rest."""

from setuptools import find_namespace_packages, setup

LAYERS = ["schemas", "engines", "transforms", "pipelines", "cli"]


def layout(root: str = "") -> dict[str, object]:
    """`root` leads from the folder being built to this one, and ends in a slash."""
    include = [*LAYERS, *(f"{layer}.*" for layer in LAYERS)]
    found = find_namespace_packages(root or ".", include=include, exclude=["*.__pycache__"])
    return {
        "package_dir": {f"sluport.{layer}": root + layer for layer in LAYERS},
        "packages": [f"sluport.{package}" for package in found],
        "package_data": {"": ["py.typed", "*.toml", "*.html", "*.css", "*.js", "*.txt", "*.xml"]},
    }


if __name__ == "__main__":
    setup(**layout())
