"""How each program of test-apps/hazards is run, and how it ends when nothing is preloaded."""

import signal
from dataclasses import dataclass

from harness.commands import WAYS
from support.modes import MODES, assert_unchanged, under
from support.needs import app


@dataclass(frozen=True)
class Hazard:
    words: str  # a program and its arguments; those ending in .so are plugins
    status: int = 0
    limit: str = ""  # options of the shell's ulimit

    @property
    def command(self):
        program, *arguments = self.words.split()
        return [app(program), *(app(word) if word.endswith(".so") else word for word in arguments)]

    def limited(self, command):
        return ["sh", "-c", f'ulimit {self.limit} && exec "$@"', "sh", *command] if self.limit else command


HAZARDS = {
    "early constructor": Hazard("early_constructor"),
    "plugins with thread-locals": Hazard("thread_local_plugins libthread_local.so"),
    "constructor joins a thread": Hazard("plugin_host libjoining.so libjoining.so"),
    "late libraries": Hazard("plugin_host libfirst_named.so libother_named.so libfirst_named.so"),
    "short threads": Hazard("short_threads"),
    "exit while busy": Hazard("busy_exit", status=3),
    "loader lock": Hazard("loader_lock libthread_local.so"),
    "registered frames": Hazard("registered_frames"),
    "plugin throws": Hazard("plugin_host libthrowing.so"),
    "plugin with its own runtime": Hazard("plugin_host libown_runtime.so"),
    "plugin with its own new": Hazard("plugin_host libaligning_new.so"),
    "vfork child allocates": Hazard("vfork_allocates"),
    "freed while read-only": Hazard("large_blocks protected"),
    "large blocks keep growing": Hazard("large_blocks growing"),
    "addresses freed in pieces": Hazard("large_blocks pieces", limit="-v 1310720"),
    "sibling through RUNPATH": Hazard("plugin_host libsibling_opener.so"),
    "reused descriptors": Hazard("reused_descriptors"),
    "deep binding": Hazard("deep_binding libdeep_bound.so"),
    "odd stacks": Hazard("odd_stacks"),
    "forking": Hazard("forking"),
    "process family": Hazard("process_family"),
    "_exit": Hazard("sudden_end exit", status=7),
    "abort": Hazard("sudden_end abort", status=-signal.SIGABRT),
    "SIGKILL": Hazard("sudden_end kill", status=-signal.SIGKILL),
    "signals": Hazard("signals"),
    "stdio locks": Hazard("stdio_locks"),
    "edge sizes": Hazard("edge_sizes"),
    "pairings": Hazard("pairings"),
    "alignments": Hazard("alignments"),
    "impossible new": Hazard("impossible_new"),
    "own new": Hazard("own_new"),
    "errno": Hazard("kept_errno"),
    "memory hooks": Hazard("memory_hooks"),
    "many blocks": Hazard("many_blocks"),
    "2 GiB of addresses": Hazard("address_space", limit="-v 2097152"),
    "unlimited stack": Hazard("odd_stacks", limit="-s $(ulimit -Hs)"),
    "producer and consumer": Hazard("producer_consumer"),
}

# These matter only where memplace takes signals.
_OWN_TRAPS = {
    **dict.fromkeys(["profiling-timer", "breakpoints", "guard-page", "blocked", "suspended", "waits", "exec"], 0),
    **dict.fromkeys(["crash", "fault-while-blocked"], -signal.SIGSEGV),
    "unhandled-trap": -signal.SIGTRAP,
}
_OWN_SIGNALS = {
    **dict.fromkeys(["coroutines", "blocked-coroutine", "handler-stacks", "forgotten-stack", "interrupted-sums"], 0),
    **dict.fromkeys(["awaited-signals", "handled-signals", "signals-past-a-worker", "old-calls"], 0),
    **dict.fromkeys(["bare-action", "caught-overflow", "address-limit", "address-limit-in-child"], 0),
    "fatal-overflow": -signal.SIGSEGV,
}
SIGNAL_HAZARDS = {
    name: Hazard(f"{program} {name}", status, "-c 0")
    for program, scenarios in [("own_traps", _OWN_TRAPS), ("own_signals", _OWN_SIGNALS)]
    for name, status in scenarios.items()
}
SENDING_TRAPS = ("breakpoints", "blocked", "suspended", "unhandled-trap", "handler-stacks")


def sampler_messages(name):
    """What the sampler has to say about a hazard."""
    if name == "bare-action":
        return ["by a bare system call"]
    return ["the program sends SIGTRAP"] if name in SENDING_TRAPS else []


def half_of_the_cases(half):
    """Each hazard in each mode, by the CLI and by a bare preload in turns. The other half takes the other way."""
    return [
        (name, mode, WAYS[(row + column + half) % 2])
        for row, name in enumerate(HAZARDS)
        for column, mode in enumerate(MODES)
    ]


def assert_hazard_unchanged(name, mode, way):
    hazard = HAZARDS[name]
    command = hazard.limited(under(mode, hazard.command, way=way))
    assert_unchanged(command, hazard.limited(hazard.command), status=hazard.status, killed=hazard.status < 0)
