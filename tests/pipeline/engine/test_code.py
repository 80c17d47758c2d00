"""A unit's key follows the version of every library that its stage can import."""

import ast
import sys
from importlib import metadata

import pytest

from regionmetric.locations import PACKAGE
from regionmetric.pipeline.engine import code


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def importers():
    """The modules that import each library. No stage can import the command or the paint page."""
    modules = {}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        if parts[1] not in ("cli", "command", "paint"):
            for library in set(imports(path)) - sys.stdlib_module_names - {"regionmetric"}:
                modules.setdefault(library, []).append(".".join(parts))
    return modules


def test_every_imported_library_is_listed_with_its_distribution(importers):
    assert not importers.keys() - code.LIBRARIES.keys(), "add these to LIBRARIES in pipeline/engine/code.py"
    providers = metadata.packages_distributions()
    for library in importers.keys() & providers.keys():
        installed = {name.lower().replace("_", "-") for name in providers[library]}
        assert installed & {name.lower() for name in code.LIBRARIES[library]}, library


def test_another_version_changes_the_fingerprint_of_the_modules_that_import_it(importers, monkeypatch):
    def fingerprint(module, versions):
        monkeypatch.setattr(code, "versions", lambda: versions)
        return code.code_of.__wrapped__(module).fingerprint

    monkeypatch.setattr(code, "_scan", code._scan.__wrapped__)
    for library, modules in importers.items():
        for name in code.LIBRARIES[library]:
            assert fingerprint(min(modules), {name: "1"}) != fingerprint(min(modules), {name: "2"}), name
    assert fingerprint("regionmetric.errors", {"numpy": "1"}) == fingerprint("regionmetric.errors", {})
