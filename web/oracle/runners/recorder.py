"""Builds and imports a Python package while the APIs that have effects only record their calls."""
import builtins
import contextlib
import importlib
import io
import os
import runpy
import subprocess
import sys
import types
import urllib.request
from unittest import mock

STUBBED = [
    ("process", os, ["popen", "system"]),
    ("process", subprocess, ["check_output", "run"]),
    ("network", urllib.request, ["urlopen"]),
    ("file-write", builtins, ["open"]),
    ("eval", builtins, ["eval", "exec"]),
]


def record_effects(root, submodule):
    recorded = []
    setup = os.path.join(root, "setup.py")
    if os.path.exists(setup):
        with recording(recorded, "install", root), mock.patch.dict(sys.modules, fake_setuptools()):
            runpy.run_path(setup, run_name="__main__")
    with recording(recorded, "import", root):
        sys.path.insert(0, os.path.join(root, "src"))
        importlib.import_module("demo")
        if submodule:
            importlib.import_module(submodule)
    return recorded


@contextlib.contextmanager
def recording(recorded, when, root):
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(sys, "path", list(sys.path)))
        for kind, owner, apis in STUBBED:
            for api in apis:
                effect = {"kind": kind, "api": api, "when": when}
                stack.enter_context(mock.patch.object(owner, api, stub(getattr(owner, api), effect, recorded, root)))
        yield


def stub(real, effect, recorded, root):
    def call(operand, *rest, **named):
        # The interpreter needs the real built-ins to load a module, and the package may read its own files.
        is_foreign = not sys._getframe(1).f_code.co_filename.startswith(root)
        is_read = effect["api"] == "open" and not rest and "mode" not in named
        if is_read or (is_foreign and hasattr(builtins, effect["api"])):
            return real(operand, *rest, **named)
        recorded.append({**effect, "operand": str(operand)})
        return io.StringIO()

    return call


def fake_setuptools():
    """Gives modules that do what a build does with the package's own code: run its commands."""

    class install:
        def run(self):
            pass

    def setup(cmdclass=None, **_):
        for command in (cmdclass or {}).values():
            command().run()

    return {
        "setuptools": types.SimpleNamespace(setup=setup),
        "setuptools.command.install": types.SimpleNamespace(install=install),
    }
