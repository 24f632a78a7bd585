# `make docs` builds the manual as a site.
site_name: Alula
site_description: Deep reinforcement learning for control, in seconds on a CPU
site_dir: build/site
use_directory_urls: false
hooks: [scripts/site_hooks.py]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

theme:
  name: material
  font: false
  icon: {logo: material/quadcopter}
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey, accent: blue}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey, accent: blue}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Home:
      - index.md
      - Overview: overview.md
  - Tutorials:
      - tutorials/gymnasium.md
      - tutorials/cpp-task.md
      - tutorials/drone.md
      - tutorials/experiment.md
  - Guides:
      - building.md
      - choosing.md
      - troubleshooting.md
      - python.md
      - from-stable-baselines3.md
      - Your own task:
          - environments.md
          - differentiable-tasks.md
      - Harder tasks:
          - memory.md
          - imitation.md
          - demonstrations.md
          - goals.md
      - Experiments:
          - runs.md
          - fine-tuning.md
          - sweeps.md
          - reports.md
      - More hardware:
          - shards.md
          - gpu.md
      - Drones:
          - flight-logs.md
          - identify.md
          - px4.md
          - crazyflie.md
          - flight-controller.md
      - Deployment:
          - export.md
          - microcontroller.md
  - Reference:
      - cli.md
      - configuration.md
      - metrics.md
      - python-reference.md
      - python-environments.md
      - cpp-reference.md
      - controller.md
      - formats.md
      - Algorithms:
          - training.md
          - sac.md
          - td3.md
          - ppo.md
          - apg.md
          - gymnasium-presets.md
      - Tasks:
          - tasks.md
          - multirotor.md
          - quadrotor.md
          - identify-method.md
      - Measurements:
          - performance.md
          - benchmarks.md
          - peers.md
      - The code:
          - interface.md
          - architecture.md
          - back-ends.md
          - extending.md
