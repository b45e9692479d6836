# uv run --group docs mkdocs serve
site_name: adnn
site_description: Parameter studies of chaotic neural networks and other maps and flows
strict: true
hooks: [scripts/site_hooks.py]
watch: [README.md, src]
extra_css: [site.css]
extra:
  # With this name, the plugin `offline` does not fetch its own from the network.
  polyfills: [iframe-worker.js]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - attr_list
  - tables
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search:
      separator: '[\s\-,:=()]+|\.(?!\d)' # so that "sweep" finds adnn.sweep
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {returns_multiple_items: false}
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: README.md
  - Installation and upgrading: installation.md
  - Tutorial: tutorial.md
  - Gallery: gallery.md
  - Guides:
      - Your own model: own-model.md
      - Flows and events: flows.md
      - State shapes: shapes.md
      - Your own patterns: own-patterns.md
      - Your own connections: connections.md
      - Many parameters: many-parameters.md
      - Schedules and bifurcations: protocols.md
      - Working in Python: python.md
      - Stepping and differentiating: system.md
      - Analyses of a system: analyses.md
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
