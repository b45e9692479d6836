"""From a class to its graph and its derivative."""
