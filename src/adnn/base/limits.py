"""Sizes past which a study is refused. docs/config.md lists them."""

from adnn.base.errors import InputError

RUNS = 100_000_000
AXIS_VALUES = 100_000
SIZES = 400  # combinations of a number of patterns and a shape
SETTINGS = 100_000  # combinations of the axes that must be equal within a batch
STEPS = 1_000_000_000
NEURONS = 512 * 512
PATTERNS = 100_000
STORED_PIXELS = 2**24  # patterns times neurons
TANGENT_ENTRIES = 2**23  # exponents times neurons
TRANSITION_PATTERNS = 512  # Their counts grow with its square.
STARTS = 2_000_000  # trials times starts, among which attractors are told apart
ORBIT_VALUES = 2**24  # of the orbit that a user's measure is given
DENSE_STATE = 1024  # numbers in a state whose cycles are sought or followed
CYCLE_ENTRIES = 2**23  # of the Jacobians along such a cycle
PERIOD = 10_000  # of such a cycle
FILE_BYTES = 200 * 10**9  # of runs.nc or trajectories.nc, before compression
MEMORY_BYTES = 8 * 10**9  # of a Dataset returned to Python


def refuse_past(size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{size:,} {what} are over the limit of {limit:,}; {fix}")


def check_memory(size: int, fix: str) -> None:
    refuse_past(size, MEMORY_BYTES, "bytes", fix)
