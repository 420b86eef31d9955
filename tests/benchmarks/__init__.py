"""Times whole commands on generated input. `make benchmark` runs it; no test does."""
