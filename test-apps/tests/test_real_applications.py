"""Real applications, as installed, go through profile, advise and run with an unchanged result."""

import pytest

from benchmarks.applications import APPLICATIONS
from harness.commands import placed, profiled
from harness.policies import read_blocks
from support.process import memplace


@pytest.mark.parametrize("application", APPLICATIONS, ids=lambda application: application.name)
def test_the_whole_loop(application, tmp_path):
    program = application.find()
    if program is None:
        pytest.skip(f"needs {application.program}: {application.source}")
    command = application.prepare(program, tmp_path)

    def result(line):
        return application.run(line, tmp_path)[1]

    expected = result(command)
    assert result(profiled(command, "profile")) == expected
    memplace("advise", "profile", "-o", "policy.toml")
    assert result(placed(command, tmp_path / "policy.toml", summary="summary.json", strict=True)) == expected
    assert all(read_blocks("summary.json"))
