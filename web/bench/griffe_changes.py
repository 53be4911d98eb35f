"""Prints, as JSON, the removed objects and broken parameters that griffe finds between two unpacked wheels."""

import json
import logging
import sys
from pathlib import Path

import griffe


def load(folder: Path, package: str) -> griffe.Object:
    return griffe.load(package, search_paths=[folder], try_relative_path=False, allow_inspection=False)


def main(old: Path, new: Path) -> None:
    logging.disable()
    # griffe passes over a folder without `__init__.py`, and then takes all that is inherited from it for removed.
    for module in [*old.glob("*/*/**/*.py"), *new.glob("*/*/**/*.py")]:
        module.with_name("__init__.py").touch()
    found: set[tuple[str, str]] = set()
    for package in sorted(path.parent.name for path in old.glob("*/__init__.py")):
        if package.startswith("_") or not (new / package).is_dir():
            continue
        for breakage in griffe.find_breaking_changes(load(old, package), load(new, package)):
            kind = breakage.kind.name
            if kind == "OBJECT_REMOVED" or kind.startswith("PARAMETER_"):
                found.add((kind, breakage.obj.path))
    json.dump(sorted(found), sys.stdout)


main(Path(sys.argv[1]), Path(sys.argv[2]))
