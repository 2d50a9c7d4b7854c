import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import Shop

from countersign import EmbeddedGate

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")


@pytest.fixture
def shop(tmp_path: Path) -> Iterator[Shop]:
    with EmbeddedGate(tmp_path / "gate.db") as embedded:
        yield Shop(embedded)
