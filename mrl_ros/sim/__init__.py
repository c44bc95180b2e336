"""A seeded simulated robot, for the demo, the tests and the benchmarks."""
