import pytest


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A temporary directory with module scope, which Hypothesis can reuse between examples."""
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def write_input_file(directory):
    """A function that writes text or bytes to a file and returns its path."""

    def write_file(content, name="input.csv"):
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return directory / name

    return write_file
