"""Traces a model to a graph, differentiates it, and emits vector code. It knows no model."""
