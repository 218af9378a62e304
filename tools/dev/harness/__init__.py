"""Where the build's products are, and the command lines that start them. The tests and benchmarks share this."""
