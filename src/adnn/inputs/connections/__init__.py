"""Weights: low-rank, dense and sparse, from rules, graphs and files."""
