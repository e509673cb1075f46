"""A pytest plugin. Where pyproject.toml leaves a test library out for want of a wheel, what needs it is skipped."""

import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
DECLARED = [Requirement(line) for line in PROJECT["optional-dependencies"]["dev"]]
LEFT_OUT = {each.name for each in DECLARED if each.marker and not each.marker.evaluate()}


def skipped_if_left_out(report):
    for name in LEFT_OUT:
        if report.failed and f"No module named '{name}'" in report.longreprtext:
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"{name} has no wheel for this system")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skipped_if_left_out((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skipped_if_left_out((yield))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("runs"):
        if mark.args[0] in LEFT_OUT:
            import_module(mark.args[0])
