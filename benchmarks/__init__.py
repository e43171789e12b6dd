"""Speed and memory, as ratios within one run. `make bench` runs the quick ones."""
