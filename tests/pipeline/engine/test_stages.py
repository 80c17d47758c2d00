"""Planning names stages without importing them, so this does."""

from importlib import import_module

import pytest

from regionmetric.locations import PACKAGE
from regionmetric.pipeline.engine.graph import stage_modules
from tests.workflow_runs import rule_inputs

COMMON_RULES = {"publish", "summarise", "finish", "result_file", "result_folder"}
PACKAGES = [
    ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for path in sorted(PACKAGE.glob("pipeline/**/stages/__init__.py"))
]


@pytest.mark.parametrize("package", PACKAGES)
def test_each_stage_is_imported_from_the_module_that_defines_it(package):
    stages = import_module(package)
    assert stage_modules(package)
    for name, module in stage_modules(package).items():
        assert getattr(import_module(module), name).__module__ == getattr(stages, name).__module__ == module
    with pytest.raises(AttributeError, match="no stage"):
        _ = stages.misspelt


def test_each_stage_has_a_rule_and_each_rule_a_stage():
    stages = {name for package in PACKAGES for name in stage_modules(import_module(package).__name__)}
    assert stages == rule_inputs().keys() - COMMON_RULES
