# uv run --group docs mkdocs serve
site_name: adnn
site_description: Parameter studies of chaotic neural networks and other maps and flows
strict: true
use_directory_urls: false
hooks: [scripts/site_hooks.py]
watch: [README.md, src]
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: README.md
  - Tutorial: tutorial.md
  - Gallery: gallery.md
  - Guides:
      - Your own model: own-model.md
      - Flows and events: flows.md
      - Your own patterns: own-patterns.md
      - Your own connections: connections.md
      - Many parameters: many-parameters.md
      - Schedules and bifurcations: protocols.md
      - Working in Python: python.md
      - Stepping and differentiating: system.md
      - Cycles, bifurcations and vectors: analyses.md
      - A figure for a paper: paper-figure.md
      - Rules of your own: own-rules.md
      - A cluster: cluster.md
  - Reference:
      - The config: config.md
      - Keys of the config: reference/keys.md
      - Python API: reference/api.md
      - The model class: model-class.md
      - Built-in networks: model.md
      - Patterns and cues: patterns.md
      - Measures: measures.md
      - Regimes: regimes.md
      - Result files: results.md
      - Figures: figures.md
      - The report: report.md
      - The workflow: workflow.md
      - Glossary: glossary.md
  - Findings:
      - Verdicts on the paper: paper.md
      - The gated AdNN: gated.md
      - Higher-order synapses: higher-order.md
      - A hidden layer: hidden-layer.md
      - Handwritten digits: digits.md
      - Capacity and sparse graphs: memory-findings.md
  - The project:
      - Performance: performance.md
      - Architecture: architecture.md
      - Contributing: CONTRIBUTING.md
      - Changelog: CHANGELOG.md
