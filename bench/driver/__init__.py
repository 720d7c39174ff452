"""Runs crew's benchmarks beside its peers. ../README.md describes the method."""
