site_name: Driftline
site_description: Learning from streams that drift.
theme:
  name: readthedocs
use_directory_urls: false  # so that site/ can be read straight from the disk

nav:
  - Getting started: index.md
  - Choosing a method: choosing.md
  - Guides:
      - A soft sensor: guides/soft-sensor.md
      - Going live: guides/going-live.md
      - Monthly sales: guides/monthly-sales.md
      - A demand forecast: guides/demand-forecast.md
      - Totals that add up: guides/totals.md
      - Classes and counts: guides/classes.md
      - Choosing a batch size: guides/batch-size.md
  - Using it:
      - The regressor: regressor.md
      - Dead times, gains and input health: inputs.md
      - Predicting a table: predict.md
      - Late and corrected labels: labels.md
      - Classes, counts, weights and several targets: targets.md
      - Forecasting: forecast.md
      - Files: files.md
      - Databases: databases.md
      - Running unattended: unattended.md
      - The service: service.md
      - Many series: many-series.md
      - Series that learn from each other: sharing.md
      - river, scikit-learn and data frames: ecosystem.md
  - Methods:
      - The default model: methods.md
      - Forecasts: forecast-methods.md
      - Classes and counts: classes.md
      - The first paper's filter: paper-filter.md
      - Learning curves: curves.md
      - Rules of your own: own-rules.md
  - Benchmarks:
      - Overview: benchmarks.md
      - The regressor: benchmarks/regressor.md
      - Forecasts: benchmarks/forecasts.md
      - Calendars and totals: benchmarks/calendars.md
      - Sharing among series: benchmarks/sharing.md
      - Classes and counts: benchmarks/classes.md
      - Dead times and input health: benchmarks/inputs.md
      - Fleets: benchmarks/fleets.md
      - Tables: benchmarks/tables.md
      - Databases: benchmarks/databases.md
      - The service: benchmarks/service.md
      - Late labels: benchmarks/labels.md
      - The two papers' tools: benchmarks/papers.md
  - Reference:
      - Python: reference.md
      - The state file: state-format.md
      - What a saved model holds: saved-models.md
      - Architecture: architecture.md

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false  # Parameters that share a description share a line.
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
