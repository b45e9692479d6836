"""Seeded randomness addressed by name and trial, so that no draw depends on any other.

There is no generator with a state. A *key* of 64 bits fixes each draw: `stream` makes one from the
seed and some names, and `branch` makes one for each trial from that. So these are the same five
numbers for trial 7, whichever other trials are run:

    uniform(branch(stream(seed, "initial", "x"), np.array([7])), 5)
"""

import hashlib

import numpy as np

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's increment: 2^64 over the golden ratio


def mix(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 output function (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def stream(seed: int, *names: str) -> np.uint64:
    """The key of a seed and some names."""
    text = "\0".join([str(seed), *names])
    return np.frombuffer(hashlib.sha256(text.encode()).digest(), "<u8")[0]


def branch(keys: np.ndarray | np.uint64, numbers: np.ndarray) -> np.ndarray:
    """An independent key for each number under each key."""
    return mix(keys + (numbers.astype(np.uint64) + np.uint64(1)) * _GOLDEN)


def fork(keys: np.ndarray, purpose: str) -> np.ndarray:
    """Keys for another purpose, independent of whatever else is drawn from these."""
    return mix(keys ^ stream(0, purpose))


def words(keys: np.ndarray, count: int) -> np.ndarray:
    """`count` random 64-bit words for each key."""
    return branch(keys[:, None], np.arange(count))


def uniform(keys: np.ndarray, count: int) -> np.ndarray:
    """Numbers strictly between 0 and 1."""
    return ((words(keys, count) >> np.uint64(12)) + 0.5) / 2.0**52


def normal(keys: np.ndarray, count: int) -> np.ndarray:
    """Standard normal numbers (Box-Muller), rounded so that CPUs' last digits do not show."""
    radius, angle = np.split(uniform(keys, 2 * count), 2, axis=1)
    return np.round(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle), 6)


def fair_bits(keys: np.ndarray, count: int) -> np.ndarray:
    """For each key, `count` bits that are 0 and 1 with equal chances."""
    octets = words(keys, -(-count // 64)).astype("<u8").view(np.uint8)
    return np.unpackbits(octets, axis=1, count=count)


def flip_masks(keys: np.ndarray, flips: np.ndarray, pixels: int) -> np.ndarray:
    """For each key, a mask with exactly that many ones, placed at random."""
    # Each pixel draws a lot, and those with the smallest lots are flipped.
    lots = words(keys, pixels)  # Distinct within a row, since `mix` is a bijection.
    last = np.sort(lots, axis=1)[np.arange(len(keys)), np.maximum(flips, 1) - 1]
    return ((lots <= last[:, None]) & (flips[:, None] > 0)).astype(np.uint8)


def orders(keys: np.ndarray, count: int) -> np.ndarray:
    """For each key, the numbers below `count` in a random order."""
    return np.argsort(words(keys, count), axis=1)  # No ties, so any sorting method agrees.


def generator(seed: int, purpose: str, trial: int) -> "np.random.Generator":
    """A NumPy Generator for users' code, which depends on nothing but these three."""
    return np.random.default_rng([int(stream(seed, "rng", purpose)), int(trial)])


def trial_keys(seed: int, trials: np.ndarray) -> np.ndarray:
    """A key for each trial, which tells it from the trials of any seed."""
    return branch(stream(seed, "trial"), trials)


def as_ids(hashes: np.ndarray) -> np.ndarray:
    """Whole numbers below 2^52, which survive being turned into floats."""
    return (hashes >> np.uint64(12)).astype(np.int64)
