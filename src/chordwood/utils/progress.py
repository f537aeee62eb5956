"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress

type ProgressCallback = Callable[[float], None]


@contextmanager
def show_progress(is_enabled: bool, description: str, total: float) -> Iterator[ProgressCallback]:
    """Yield a callback that advances the bar, or a no-op unless `is_enabled`."""
    if not is_enabled:
        yield lambda amount: None
        return
    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)
