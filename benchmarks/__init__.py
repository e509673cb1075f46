"""`python -m benchmarks` times gdviz beside its peers. docs/performance.md has the method and the figures."""
