"""What the rules in workflow/ call: the config's tasks, their receipts, and one job's process."""
