"""Reads a JSON list of modules to import, and prints the output of each, or the error that stopped it."""
import importlib
import json
import sys


def run(root, path):
    sys.path.insert(0, root)
    try:
        return {"output": repr(importlib.import_module(path.removesuffix(".py").replace("/", ".")).out)}
    except Exception as error:
        return {"error": repr(error)}
    finally:
        sys.path.remove(root)
        for name in [name for name in sys.modules if name.partition(".")[0] in ("demo", "tests")]:
            del sys.modules[name]


json.dump([run(job["root"], job["path"]) for job in json.load(sys.stdin)], sys.stdout)
