"""Scripts of calls to the tally library (see interposer/api/tally/testing/script.cpp), and their answers from NumPy."""

from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np

from harness.commands import mpirun
from support.needs import app
from support.process import run

BINS = 140_001  # more than one stripe for each of two servers
MODES = {"packed": 0, "nonblocking": 1, "blocking": 2}


class Status(IntEnum):
    OK = 0
    BAD_ARGUMENT = 1
    OUT_OF_RANGE = 2
    NOT_FINITE = 3
    OUT_OF_ORDER = 4
    TOO_LARGE = 5
    FILE_ERROR = 6
    THREAD_LEVEL = 7


@dataclass
class Call:
    """One line of a script. After the run, `answers` has what each rank that made the call got."""

    text: str
    status: Status = Status.OK
    cause: str = ""
    answers: dict[int, str] = field(default_factory=dict)

    def fails(self, status, cause):
        self.status, self.cause = status, cause

    def numbers(self, rank=0):
        return np.array(self.answers[rank].split(), dtype=float)

    def estimates(self, rank=0):
        """The means and standard errors that a `read` gave."""
        return self.numbers(rank).reshape(-1, 2).T


class Script:
    def __init__(self, name="script"):
        self.path = Path(name)
        self.calls = []

    def __call__(self, who, *words):
        self.calls.append(Call(" ".join(map(str, [who, *words]))))
        return self.calls[-1]

    def create(self, bins, servers, mode="packed", *, message_bytes=0, in_flight=0, host_memory=0, who="all"):
        return self(who, "create", bins, servers, MODES.get(mode, mode), message_bytes, in_flight, host_memory)

    def open(self, bins, servers, mode="packed", **options):
        created = self.create(bins, servers, mode, **options)
        if servers:
            self("servers", "serve")
        return created

    def batch(self, events, threads=1):
        self("compute", "begin")
        self("compute", "replay", events.path, threads, 1)
        self("compute", "end")

    def command(self, flavour, ranks, *, wrap=list, options=(), single_threaded=False):
        self.path.write_text("".join(call.text + "\n" for call in self.calls))
        program = [app(f"tally-script-{flavour}"), self.path, *(["single"] if single_threaded else [])]
        return mpirun(flavour, ranks, wrap(program), options)

    def run(self, flavour, ranks, **how):
        result = run(self.command(flavour, ranks, **how), timeout=300)
        self.check(ranks)
        return result

    def check(self, ranks):
        """Asserts that every call was made, and ended as expected on every rank that made it."""
        for rank in range(ranks):
            for line in Path(f"{self.path}.{rank}").read_text().splitlines():
                number, status, answer = line.split("\t")
                call = self.calls[int(number)]
                assert (Status(int(status)), call.cause in answer) == (call.status, True), (rank, call.text, answer)
                call.answers[rank] = answer
        assert [call.text for call in self.calls if not call.answers] == []


class Events:
    """One batch's events, in a file for `replay`. `totals` is what they add to each bin."""

    def __init__(self, name, bins, events):
        self.path = Path(name).resolve()
        self.totals = np.zeros(bins)
        words = [np.zeros(0)]
        for first, scores in events:
            self.totals[first : first + len(scores)] += scores
            words += [[first, len(scores)], scores]
        np.concatenate(words).tofile(self.path)


def random_batches(bins, batches, events, *, whole=True):
    """Events of 1 to 1,920 scores anywhere in the tally, and in each batch one that covers all of it."""
    random = np.random.default_rng(bins)

    def event(count):
        scores = random.integers(-9, 100, count).astype(float) if whole else random.exponential(1, count)
        return int(random.integers(bins - count + 1)), scores

    def counts():
        return [bins, *np.minimum(bins, random.choice([1, 30, 30, 30, 240, 1920], events))]

    kind = "whole" if whole else "real"
    return [Events(f"{kind}-{n}.events", bins, map(event, counts())) for n in range(batches)]


def assert_estimates(estimates, batches, bins=slice(None)):
    """Compares means and standard errors with those that NumPy computes from the batches' totals."""
    totals = np.array([batch.totals[bins] for batch in batches])
    np.testing.assert_allclose(estimates[0], totals.mean(axis=0), rtol=1e-13)
    # Variances, since a difference of sums is only as exact as the larger sum.
    variance = totals.var(axis=0, ddof=1) / len(batches)
    assert np.all(np.abs(estimates[1] ** 2 - variance) <= 1e-13 * (totals**2).mean(axis=0))


def load_results(path):
    results = np.load(path, mmap_mode="r")
    return np.array([results["mean"], results["standard_error"]])


def assert_equal_to_baseline(flavour, ranks, server_counts, *, whole=True, threads=1, options=None, events=150, **how):
    batches = random_batches(BINS, 3, events, whole=whole)
    setups = [(0, "packed")] + [(servers, mode) for servers in server_counts for mode in MODES]
    script, created = Script(), {}
    for servers, mode in setups:
        created[servers] = script.open(BINS, servers, mode, **(options or {}))
        for batch in batches:
            script.batch(batch, threads)
        script("compute", "write", f"{servers}-{mode}.npy")
        script("all", "destroy")
    script.run(flavour, ranks, **how)

    for servers, call in created.items():
        places = sorted(tuple(call.numbers(rank)) for rank in range(ranks) if call.answers[rank])
        assert places == [(rank, ranks - servers) for rank in range(ranks - servers)]
    assert_estimates(load_results("0-packed.npy"), batches)
    for servers, mode in setups[1:]:
        if whole:
            assert Path(f"{servers}-{mode}.npy").read_bytes() == Path("0-packed.npy").read_bytes(), (servers, mode)
        else:
            assert_estimates(load_results(f"{servers}-{mode}.npy"), batches)
    return created
