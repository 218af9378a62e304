"""Runs unseen_writes, whose table is loaded anew past the guards once it is sealed."""

import pytest

from harness.commands import placed
from harness.paths import TEST_BIN
from harness.policies import read_rules, write_policy
from support.needs import app, require
from support.process import run

NO_IO_URING = 77


def reader(name):
    path = TEST_BIN / f"lib{name}_reader.so"
    return require(path.exists() and path, f"{path.name} (see tools/packages/test-replication.txt)")


def assert_reloaded(rule, way, sign):
    command = [app("unseen_writes"), "sealed", *way]
    result = run(placed(command, write_policy("policy.toml", rule), summary="summary.json"), status=None, timeout=300)
    if result.status == NO_IO_URING:
        pytest.skip("this system refuses io_uring")
    assert result.expect(0).stdout == "reloaded\n"
    summary = read_rules("summary.json")[0]
    assert sign in summary["reason"]
    assert summary["effective"] == "interleave"
    assert result.messages == [f'memplace: rule "rule 1": {summary["reason"]}']
