"""The config, and the functions that users call."""
