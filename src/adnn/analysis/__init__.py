"""From Datasets to tables. Nothing here simulates, or loads a whole result."""
