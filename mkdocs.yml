site_name: Chordwood
site_description: Sample, count and learn random spanning forests, spanning trees and chordal graphs.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
hooks: [docs/hooks.py]
exclude_docs: hooks.py
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - Guides: [learning.md, chordal-graphs.md, forests.md, trees.md]
  - Reference: [graphs.md, files.md, command-line.md, plotting.md, interoperability.md, limits.md, api.md]
  - Methods: [guarantees.md, spanning-methods.md, chordal-method.md, learning-method.md, validation.md, references.md]
  - Replications: [dai.md, sun-bezakova.md]
  - Project: [changelog.md, benchmarks.md, architecture.md]
