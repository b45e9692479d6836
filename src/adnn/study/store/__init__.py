"""A study's results on disk: shards of raw results, and the netCDF files that are made of them.

Begin with layout.py, which says what variables and coordinates a file has. merge.py fills those
variables from simulated boxes, and placement.py tells it where each run belongs. netcdf.py writes
and opens the files, and migrations.py brings older ones up to date. handles.py, locks.py and
chunked.py make reading safe under threads and dask.

Designs, boxes and places are defined in `adnn.study`. The terms of this package are:

- A *shard* is the file in which one job leaves its raw results (shard_file.py). Later studies reuse
  it for the runs that they have in common with it (shard_cover.py).
- A *part* is the raw results of one box. A shard holds one or more.
- A *cell* is one index along each of a study's dimensions, and so stands for one run.
- A *region* is a block of cells, given by a slice along each dimension. Files are filled region by
  region, so that no variable need be in memory as a whole.
- A variable's *own dimensions* are those that follow the study's, such as `exponent`.
- A *skeleton* is a Dataset with a file's coordinates and attributes, but none of its variables.
"""
