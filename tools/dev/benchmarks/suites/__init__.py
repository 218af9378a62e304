"""One module for each suite; tools/bench finds them by name."""
