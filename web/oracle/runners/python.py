"""Reads a JSON list of modules to import, and prints the output of each, or the error that stopped it."""
import importlib
import json
import os
import sys

# An isolated interpreter does not look beside its script.
sys.path.append(os.path.dirname(__file__))
from recorder import record_effects


def run(kind, root, path):
    sys.path.insert(0, root)
    try:
        if kind == "effects":
            return {"output": json.dumps(record_effects(root, path))}
        return {"output": repr(importlib.import_module(path.removesuffix(".py").replace("/", ".")).out)}
    except Exception as error:
        return {"error": repr(error)}
    finally:
        sys.path.remove(root)
        for name in [name for name in sys.modules if name.partition(".")[0] in ("demo", "tests")]:
            del sys.modules[name]


json.dump([run(job["as"], job["root"], job["path"]) for job in json.load(sys.stdin)], sys.stdout)
