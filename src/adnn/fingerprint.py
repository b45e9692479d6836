"""Short content hashes, by which results and compiled kernels are tied to what made them."""

import hashlib
import json
from pathlib import Path

PACKAGE = Path(__file__).parent


def digest(*parts: object) -> str:
    """Hash JSON-compatible values. The order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]
