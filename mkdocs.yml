site_name: dail
site_description: Move a skill from one robot to another
use_directory_urls: false  # so that site/index.html opens from the disk
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
hooks:
  - scripts/command_reference.py
markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Your job:
      - so101.md
      - demonstrations.md
      - start.md
      - compare.md
  - Going further:
      - scenarios.md
      - experts.md
      - recordings.md
      - commands.md
      - cameras.md
      - safety.md
      - An MJCF or a URDF: tutorial.md
      - limbs.md
      - suites.md
      - training.md
  - How it works:
      - methods.md
      - results.md
      - speed.md
      - architecture.md
  - Reference:
      - command-reference.md
      - reference/python.md
      - reference/scenario-keys.md
      - reference/checks.md
      - reference/environments.md
      - reference/expert-files.md
      - reference/recording-formats.md
      - reference/methods.md
      - reference/diagnosis.md
      - reference/training.md
      - reference/run-folders.md
