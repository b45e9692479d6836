"""From Datasets to figures. Nothing here simulates."""
