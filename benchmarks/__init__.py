"""Our speed, memory and start-up time beside the peers'. Run with `pytest benchmarks`; see `registry`."""
