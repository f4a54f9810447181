site_name: bpoe
site_description: Exact tail risk for Python, its minimisers, and the SVMs that minimise it

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

# Not pages: a table that benchmarks.md includes, and an extension of mkdocstrings.
exclude_docs: |
  /benchmarks/results.md
  /api/docstrings.py

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets:
      base_path: docs
      check_paths: true
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            extensions: [docs/api/docstrings.py]
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - What bPOE is: concepts.md
  - Moving from other libraries: moving.md
  - Tail risk:
      - Measures: measures.md
      - Distributions: distributions.md
      - Intervals and sensitivities: uncertainty.md
      - Forecasts and backtests: forecasts.md
      - Tails beyond the sample: fitted-tails.md
      - Optimising: optimising.md
      - Stating a problem in terms: portfolios.md
      - Plots: plots.md
  - SVMs:
      - Choosing an SVM: svm.md
      - Regression and novelty detection: regression.md
      - Kernels and wide data: kernels.md
      - The non-convex range: non-convex.md
      - Reading a model: reading-a-model.md
      - Kernel features: eigenmap.md
      - Streams: streaming.md
  - Data larger than memory: large-data.md
  - The first call: first-call.md
  - Storing results: storing.md
  - API reference:
      - bpoe: api/bpoe.md
      - bpoe.optimize: api/optimize.md
      - svm: api/svm.md
  - Background:
      - Benchmarks: benchmarks.md
      - What a gap proves: proofs.md
      - The solver and the code: solver.md
      - Differences from the paper: paper.md
