"""The benchmarks behind tools/bench. suite.py says how to add one."""
