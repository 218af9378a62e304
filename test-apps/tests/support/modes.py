"""The ways to run under memplace that take different paths through it. None may change what a program does."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.commands import placed, profiled
from harness.policies import read_blocks, write_policy
from support.process import run

RULES = {
    "everything": [{"place": "local"}],
    "every function": [{"function": "*", "place": "interleave"}],
    "lifetimes": [{"lifetime": "short", "place": "pool"}, {"lifetime": "long", "place": "local"}],
}
MODES = [*RULES, "built-in", "profile", "exact profile"]


def under(mode, command, *, way="cli", above=()):
    """Leaves its files in the current folder. Only the CLI writes a summary, so that runs without one are tested."""
    if mode in ("profile", "exact profile"):
        return profiled(command, "profile", way=way, exact=mode == "exact profile", above=above)
    if mode == "built-in":
        return placed(command, way=way, above=above)
    policy = write_policy("policy.toml", *RULES[mode], options={"short_lifetime": "10 ms"})
    return placed(command, policy, way=way, summary="summary.json" if way == "cli" else None, above=above)


@cache
def _run_plainly(command):
    with TemporaryDirectory() as folder:
        return run(command, status=None, cwd=folder)


def behaviour(result):
    own_errors = [line for line in result.stderr.splitlines() if line not in result.messages]
    return own_errors, result.status, result.stdout


def assert_unchanged(command, plain_command, *, status=0, killed=False):
    """Compares the two commands' output and status, and checks that memplace was really at work in the first."""
    plain = _run_plainly(tuple(plain_command)).expect(status)
    result = run(command, status=None)
    assert behaviour(result) == behaviour(plain), result.stderr
    if "--summary" in command and not killed:
        assert sum(read_blocks("summary.json")) > 0
    if "profile" in command or "MEMPLACE_PROFILE=profile" in command:
        assert list(Path("profile").glob("*.heap"))
    return result
