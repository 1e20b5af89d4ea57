"""Studies beside peers. Run `python -m benchmarks --help`; see book/benchmarks.md."""
