"""Small tools that every other package builds on.

errors.py, limits.py, parsing.py and axes.py check what the user gives, and are the place to begin.
streams.py makes every random draw. fingerprint.py, imports.py and provenance.py tie a result to the
code that made it. regions.py cuts arrays, and paths.py, disk.py and wording.py serve messages and
result files.

- An *axis* is a quantity that a study can sweep.
- A *digest* is a short hash.
- A *stream* is a named source of random numbers, and a *key* is the 64 bits that fix some of them.
"""
