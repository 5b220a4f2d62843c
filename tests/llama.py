"""A real llama.cpp server with SmolLM2. It proves the wiring, and nothing about accuracy."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import pytest

from sitelore.models.roles import Models
from tests.commands import started, wait_until

INSTALLED = Path(__file__).resolve().parents[1] / ".tools" / "llama"
MODEL_FOLDER = INSTALLED / "model"  # holds its tokenizer too
CONTEXT = 8192

# The model's own template drops tools without a word.
_TEMPLATE = """\
{%- if tools %}<|im_start|>system
You have these tools: {{ tools | tojson }}
Call one as <tool_call>{"name": NAME, "arguments": ARGUMENTS}</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", \
"arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@dataclass(frozen=True)
class Llama:
    url: str

    @property
    def env(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": self.url, "SITELORE_MODEL": "smollm2"}

    @property
    def flags(self) -> list[str]:
        """For any command that takes models. Replies are short and repeatable."""
        settings = ["--model-option=temperature=0", "--model-option=max_tokens=64"]
        return ["--model=smollm2", f"--base-url={self.url}", *settings]

    def models(self, **settings: Any) -> Models:
        usual = {"model": "smollm2", "base_url": self.url, "temperature": 0, "max_tokens": 64}
        return Models(usual | settings)


@contextmanager
def running_llama(log: Path) -> Iterator[Llama]:
    if not (INSTALLED / "installed").exists():
        pytest.fail("llama.cpp is not installed; run .ci/parts/llama.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        INSTALLED / "bin" / "llama-server",
        *("--model", MODEL_FOLDER / "model.gguf", "--chat-template", _TEMPLATE, "--jinja"),
        *("--host", "127.0.0.1", "--port", port, "--offline", "--no-ui"),
        # With a second thread it spins, and crawls whenever another process wants a core.
        *("--ctx-size", CONTEXT, "--parallel", 1, "--threads", 1, "--cache-ram", 0),
    ]
    with log.open("wb") as out, started(*command, stdout=out, stderr=subprocess.STDOUT) as server:
        wait_until(lambda: server.poll() is not None or _is_healthy(port))
        assert server.poll() is None, log.read_text()
        yield Llama(f"http://127.0.0.1:{port}/v1")


@pytest.fixture(scope="session")
def llama(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Llama]:
    """Mark its tests `heavy` and `xdist_group("llama")`."""
    with running_llama(tmp_path_factory.mktemp("llama") / "server.log") as server:
        yield server


def _is_healthy(port: int) -> bool:
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False
