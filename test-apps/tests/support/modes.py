"""The ways to run under memplace that take different paths through it. None may change what a program does."""

import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.commands import placed, profiled, words
from harness.policies import read_blocks, write_policy
from harness.tables import eventually
from support.needs import app
from support.process import finish, run, start, stop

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


def _setting(command, flag, variable):
    """What the command gives memplace by either way in, or None."""
    if flag in command:
        return command[command.index(flag) + 1]
    return next((word.partition("=")[2] for word in command if word.startswith(f"{variable}=")), None)


def _run_witnessed(command):
    """For a run that leaves no account of itself: a last preload looks at where a block of the process lies."""
    witness, file = app("libwitness.so"), Path("witnessed").resolve()
    file.unlink(missing_ok=True)
    command = [f"{word}:{witness}" if word.startswith("LD_PRELOAD=") else word for word in command]
    result = run(command, status=None, env={"LD_PRELOAD": witness, "WITNESS_FILE": file})
    assert file.exists(), f"no block was placed; a rule for only some blocks needs a summary\n{result.stderr}"
    return result


def _run_warmed_up(command, is_warm):
    """Holds a hazard program before its main until `is_warm()`. See hazards/warm_up.c."""
    process = start(command, env={"WARM_UP": 1})
    try:
        eventually(lambda: process.poll() is not None or is_warm())
        assert process.poll() is None, finish(process).stderr
    except BaseException:
        stop(process)
        raise
    return finish(process)


def assert_unchanged(command, plain_command, *, status=0, killed=False, messages=(), once=None):
    """Compares the two commands' output and status, and checks that memplace was really at work in the first.

    `messages` has a pattern for each line that memplace must write, and it may write no other. A hazard program starts
    only `once()` holds, which then is the proof of work.
    """
    command = words(command)
    summary = _setting(command, "--summary", "MEMPLACE_SUMMARY")
    profile = _setting(command, "-o" if "profile" in command else None, "MEMPLACE_PROFILE")
    plain = _run_plainly(tuple(plain_command)).expect(status)
    if once:
        result = _run_warmed_up(command, once)
    else:
        result = run(command, status=None) if profile or (summary and not killed) else _run_witnessed(command)
    assert behaviour(result) == behaviour(plain), result.stderr
    policy = _setting(command, "-p", "MEMPLACE_POLICY")
    # Which of the rules for lifetimes a short program meets depends on its speed.
    allowed = [*messages, "never matched"] if policy and "\nlifetime =" in Path(policy).read_text() else messages
    # So does the share of its reads that are steered, and whether a block is seen while it cannot be sealed.
    allowed = [*allowed, r"only \d+% of \d+ sampled reads went to copies", r"\d+ MiB were not replicated, since"]
    assert [line for line in result.messages if not any(re.search(one, line) for one in allowed)] == []
    assert [one for one in messages if not re.search(one, "\n".join(result.messages))] == []
    if summary and not killed:
        assert sum(read_blocks(summary)) > 0
    if profile:
        assert list(Path(profile).glob("*.heap"))
    return result
