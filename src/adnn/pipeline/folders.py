"""The names of the folders that the workflow writes to."""

from pathlib import Path

RESULTS = Path("results")
# Requests hold the config and users' files whole, so they stay out of results/, which people share.
REQUESTS = Path(".snakemake/adnn/requests")

# These lie in results/, beside the folders of the studies.
SHARDS = "_shards"  # in a folder for each study
RECEIPTS = "_receipts"
SEARCHES = "_searches"  # the checkpoints of searches that have not ended
EARLIER = "_earlier"  # copies of users' files that a job was about to overwrite
