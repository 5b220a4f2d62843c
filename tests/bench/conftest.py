from pathlib import Path

import pytest

from tests.bench.layout import honest, write_data
from tests.chat_server import ChatServer


@pytest.fixture
def data() -> Path:
    return write_data()


@pytest.fixture
def models(chat_server: ChatServer) -> ChatServer:
    chat_server.default = honest
    return chat_server
