"""A pytest plugin for tests that need a server or a browser, and are skipped without one.

With `--must-run MARK`, the run fails if a test with that mark is skipped, or if none passes. A
module that is skipped whole fails it too, as its marks are never seen.
"""

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--must-run",
        action="append",
        default=[],
        metavar="MARK",
        help="fail unless the tests with this mark run; may be repeated",
    )


def pytest_configure(config):
    # Under xdist, the controller is told of every worker's tests.
    if (marks := config.getoption("--must-run")) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(MustRun(marks))


class MustRun:
    def __init__(self, marks):
        self.marks, self.passed, self.faults = set(marks), set(), []

    def pytest_collectreport(self, report):
        if report.skipped:
            self.faults.append(f"{report.nodeid} was skipped")

    def pytest_runtest_logreport(self, report):
        marks = self.marks.intersection(report.keywords)
        if marks and report.skipped and not hasattr(report, "wasxfail"):
            self.faults.append(f"{report.nodeid} was skipped")
        if report.when == "call" and report.passed:
            self.passed |= marks

    def pytest_sessionfinish(self, session):
        self.faults += [f"no test marked {mark} passed" for mark in self.marks - self.passed]
        if self.faults and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for fault in dict.fromkeys(self.faults):
            terminalreporter.write_line(f"MUST RUN: {fault}", red=True)
