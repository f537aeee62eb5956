"""MkDocs hook that adds the README and the changelog to the manual, so that each is written once."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}


def on_files(files, config):
    for name, uri in ROOT_PAGES.items():
        text = (Path(__file__).parents[1] / name).read_text()
        content = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, uri, content=content))
    return files
