# `make docs` builds the site. Its pages have the paths that they have in the repository.
site_name: learning-capacity
use_directory_urls: false # so that it can be read from the disk
strict: true
hooks: [scripts/maintenance/site_hooks.py]
extra_css: [wide.css] # made by the hooks
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            separate_signature: true
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
validation:
  anchors: warn
  unrecognized_links: warn
nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Gallery: docs/gallery.md
  - Index and words: docs/README.md
  - How to:
      - Plan a purchase: docs/how-to/plan.md
      - Choose rows, check labels: docs/how-to/labelling.md
      - Measure a costly model: docs/how-to/costly-models.md
      - Weigh size against data: docs/how-to/size-and-data.md
      - Use your own metric or split: docs/how-to/own-evaluation.md
      - Measure texts and images: docs/how-to/texts-and-pictures.md
      - Use your own training code: docs/how-to/own-code.md
      - Measure a network's dimension: docs/how-to/effective-dimension.md
      - Check the paper's results: docs/how-to/record.md
      - Run on a cluster: docs/how-to/cluster.md
      - Run on a GPU: docs/how-to/gpu.md
      - Extend the package: docs/how-to/extending.md
  - Reference:
      - Commands: docs/reference/commands.md
      - Python: docs/reference/python.md
      - API: docs/reference/api.md
      - Tables: docs/reference/files.md
      - Curve files: docs/reference/curve-files.md
      - Metrics: docs/reference/metrics.md
      - Leaks: docs/reference/leaks.md
      - Workflow: docs/reference/workflow.md
      - Configuration: docs/reference/configuration.md
      - Store: docs/reference/store.md
  - Explanation:
      - Method: docs/explanation/method.md
      - Fits and forecasts: docs/explanation/fits-and-forecasts.md
      - Decisions and plans: docs/explanation/plans.md
      - Guards: docs/explanation/guards.md
      - Rows and labels: docs/explanation/labelling.md
      - Scaling laws: docs/explanation/scaling-laws.md
      - Accuracy: docs/explanation/accuracy.md
      - Performance: docs/explanation/performance.md
      - Architecture: docs/explanation/architecture.md
  - The paper:
      - Results: figures/README.md
      - Departures: docs/explanation/departures.md
      - Synthetic data: docs/explanation/synthetic-data.md
      - PAC-Bayes and SGLD: docs/explanation/pac-bayes-and-sgld.md
      - Dynamics: docs/explanation/dynamics.md
  - Changelog: CHANGELOG.md
  - Contributing: CONTRIBUTING.md
