"""Input beyond a stated limit is refused by name, and input just within it is taken, both in little memory and time."""

from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import MEMPLACE
from harness.policies import read_blocks, read_rules, write_policy
from support.needs import app
from support.process import run

RULE = '[[rule]]\nplace = "default"\n'
MILLION = 1_000_000


def capped(command, **options):
    """In 256 MiB of addresses and 10 s of CPU time, which other load on the machine does not use up."""
    return run(["sh", "-c", 'ulimit -v 262144 && ulimit -t 10 && exec "$@"', "sh", *command], **options)


def numbered(form, count, between=""):
    return between.join(form.replace("N", str(number)) for number in range(count))


def listing(key, form, count):
    return f"{RULE}{key} = [{numbered(form, count, ',')}]\n"


BEYOND = {
    "size": (lambda: "#" * (4 << 20) + "\n", "limit of 4.00 MiB"),
    "rules": (lambda: RULE * 1025, "at most 1024 rules"),
    "headers": (lambda: "[[rule]]\n" * 400_000, "1024 rules"),
    "tables": (lambda: numbered("[tN.a]\n", 300_000), "at most 16384 tables"),
    "nested lists": (lambda: "a = " + "[" * MILLION, "16 levels"),
    "nested tables": (lambda: "a = " + "{a=" * MILLION, "16 levels"),
    "dotted key": (lambda: "a." * MILLION + "a = 1", "16 levels"),
    "dotted header": (lambda: "[" + "'a'." * MILLION + "a]", "16 levels"),
    "keys": (lambda: numbered("kN=1\n", 400_000), "at most 131072 values"),
    "values": (lambda: listing("ranks", "0", 2 * MILLION), "at most 131072 values"),
    "text": (lambda: RULE + f'name = "{"n" * MILLION}"', "limit of 64.0 KiB"),
    "patterns": (lambda: listing("function", '"fN"', 16385), "at most 16384 patterns"),
    "pattern": (lambda: RULE + f'module = "{"m" * 16385}"', "at most 16384 characters"),
    "search": (lambda: RULE + f'function = "*{"?" * 1025}"', "at most 1024 characters may follow"),
    "words": (lambda: RULE + f'function = "{"int " * 16_000}f()"', "is not one name"),
    "nodes": (lambda: '[[rule]]\nplace = "bind"\nnodes = "0-4000000000"', "below 1024"),
    "long key": (lambda: "k" * MILLION + " = 1", "unknown key"),
}
WITHIN = {
    "size": lambda: RULE + "#\n" * ((2 << 20) - 100),
    "rules": lambda: numbered(RULE + "min_size = N\n", 1024),
    "values": lambda: listing("ranks", "N", 131_000),
    "sites": lambda: listing("site", '"0123456789abcdef"', 65_000) + listing("site", '"123456789abcdef0"', 65_000),
    "patterns": lambda: listing("function", '"*fN"', 8192) * 2,
    "long patterns": lambda: numbered(RULE + f'function = "*{"a" * 1000}N*{"a" * 1000}*{"a" * 1000}"\n', 1024),
    "long signatures": lambda: listing("function", f'"f({"(" * 60_000})"', 60),
    "dotted names": lambda: listing("function", f'"{"a." * 8000}"', 60),
}


@pytest.mark.parametrize("limit", BEYOND)
def test_a_policy_beyond_a_limit(limit):
    make, cause = BEYOND[limit]
    Path("p.toml").write_text(make())
    (message,) = capped([MEMPLACE, "check", "p.toml"], status=2).messages
    assert "p.toml" in message and cause in message and len(message) < 1000


@pytest.mark.parametrize("limit", WITHIN)
def test_a_policy_just_within_a_limit(limit):
    Path("p.toml").write_text(WITHIN[limit]())
    capped([MEMPLACE, "check", "p.toml"])
    capped(placed([app("sites")], Path("p.toml")))


def test_a_policy_without_end(way):
    assert "limit of 4.00 MiB" in capped(placed(["true"], Path("/dev/zero"), way=way), status=125).stderr


def test_a_profile_beyond_the_limit():
    with Path("huge.heap").open("wb") as file:
        file.truncate((1 << 30) + 1)
    assert (
        "huge.heap is larger than the limit of 1.00 GiB" in capped([MEMPLACE, "report", "huge.heap"], status=2).stderr
    )


def test_a_site_is_the_innermost_frames_of_any_stack():
    rules = [{"function": function, "min_size": "64 KiB", "place": "pool"} for function in ("main", "descend")]
    for depth, blocks in [(0, [100, 0]), (50_000, [0, 100])]:
        capped(placed([app("scaled"), 100, depth], write_policy("p.toml", *rules), summary="summary.json"))
        assert read_blocks("summary.json") == blocks


def test_the_longest_name_reaches_the_summary_whole():
    name = '"' * (64 << 10)
    capped(placed([app("sites")], write_policy("p.toml", {"name": name, "place": "pool"}), summary="summary.json"))
    assert read_rules("summary.json")[0]["name"] == name
