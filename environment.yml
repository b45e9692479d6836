# micromamba create -f environment.yml     (or conda env create), from the top of the clone
name: adnn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  # conda-forge builds these for older systems than their wheels serve. pip keeps them as long as
  # they are within the bounds of pyproject.toml, which are narrower on Macs.
  - netcdf4>=1.7,<1.7.5
  - numba>=0.62,<0.69
  - pandas>=2.2
  - pip
  - pip:
      # Snakemake is not on conda-forge. pyproject.toml is the one list of what adnn needs.
      - --prefer-binary
      - --editable .
      - dask
      - hypothesis
      - jsonschema
      - pytest
      - pytest-xdist
      - selenium
