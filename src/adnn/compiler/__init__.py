"""Turns a model's class into machine code. It knows no particular model.

`tracing` runs the class's methods once to get a graph of its equations, differentiates the graph,
and cuts it into the programs that make up a step. `llvm` turns those programs into vector
instructions. Planning uses only `tracing`, and so imports neither llvmlite nor numba.

All arithmetic is exactly rounded and has a fixed order. So a result does not depend on the CPU, the
threads or the other runs that step beside it. Begin with the docstring of `tracing`.
"""
