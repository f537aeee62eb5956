import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def isolate_pyplot(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda *_, **__: pytest.fail("a plot function called show()"))
    yield
    pyplot.close("all")
