"""Sizes past which a study is refused. docs/config.md lists them."""

RUNS = 100_000_000
AXIS_VALUES = 100_000
STEPS = 1_000_000_000
NEURONS = 512 * 512
STORED_PIXELS = 2**24  # patterns times neurons
TANGENT_ENTRIES = 2**23  # exponents times neurons
SCHEDULE_ENTRIES = 2**24  # a schedule's steps times neurons
PATTERN_FILE_BYTES = 32 * 2**20
FILE_BYTES = 200 * 10**9  # of runs.nc or trajectories.nc, before compression
MEMORY_BYTES = 8 * 10**9  # of a Dataset returned to Python
