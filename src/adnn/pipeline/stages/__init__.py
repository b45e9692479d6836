"""The stages: one module for each kind of work that a job can do, with a `run(context)`.

Three compute shards, and three join them into datasets:

    simulate → merge            runs.nc
    orbits   → trajectories     trajectories.nc
    units    → protocol         switching.nc and bifurcation.nc

`search` writes its runs.nc without shards. The others make the tables, the figures, the report and
the paper's results. Each only hands its job's arguments to the package that does the work, as
tables.py shows.

A stage runs again when any code that it imports changes. So each imports only what it needs, and
imports `JobContext` for type checking alone.
"""
