site_name: bpoe
site_description: Exact tail risk for Python, its minimisers, and the SVMs that minimise it

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

# Not pages: the tables that benchmarks.md includes, and the code that builds the manual.
exclude_docs: |
  /benchmarks/*.md
  *.py
  __pycache__/

hooks: [docs/run_examples.py]
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - pymdownx.snippets:
      base_path: docs
      check_paths: true
  - toc:
      permalink: true

plugins:
  - search
  - markdown-exec:
      languages: [python]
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
  - Quick start: index.md
  - What bPOE is: concepts.md
  - Moving from other libraries: moving.md
  - Guides:
      - Measure a tail: guides/tail.md
      - Forecast and backtest: guides/forecast.md
      - Build a portfolio: guides/portfolio.md
      - Design for reliability: guides/reliability.md
      - Classify: guides/classify.md
      - Regress: guides/regress.md
  - "Reference: tail risk":
      - Measures: measures.md
      - Distributions: distributions.md
      - Intervals and sensitivities: uncertainty.md
      - Backtests: forecasts.md
      - Tails beyond the sample: fitted-tails.md
      - Optimising: optimising.md
      - Stating a problem in terms: portfolios.md
      - Plots: plots.md
  - "Reference: SVMs":
      - Classifiers: svm.md
      - Regression and novelty detection: regression.md
      - Kernels and wide data: kernels.md
      - The non-convex range: non-convex.md
      - Reading a model: reading-a-model.md
      - Kernel features: eigenmap.md
      - Streams: streaming.md
  - "Reference: running":
      - Data larger than memory: large-data.md
      - Compiling and threads: first-call.md
      - Storing results: storing.md
  - "Reference: API":
      - bpoe: api/bpoe.md
      - bpoe.optimize: api/optimize.md
      - svm: api/svm.md
  - Internals:
      - Benchmarks: benchmarks.md
      - What a gap proves: proofs.md
      - The solver and the code: solver.md
      - Differences from the paper: paper.md
