# micromamba create -f environment.yml     (or conda env create), from the top of the clone
name: adnn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      # Snakemake is not on conda-forge. pyproject.toml is the one list of what adnn needs.
      - --editable .
      - hypothesis
      - jsonschema
      - pytest
      - pytest-xdist
      - selenium
