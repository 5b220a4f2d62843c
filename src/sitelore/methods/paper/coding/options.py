"""The options of the coding agents."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

Mode: TypeAlias = Literal["both", "axtree", "image"]


class AgentOptions(Struct, frozen=True):
    model: str = "gpt-5.4-mini"
    effort: str = "xhigh"
    base_url: str | None = None
    key_env: str = "OPENAI_API_KEY"
    evidence_mode: Mode = "both"
    attempts: Annotated[int, Meta(ge=1, le=100)] = 3
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 1800
    traces: str | None = None
    sandbox: bool = True
    codex: str = "codex"
    args: str = ""
    command: str | None = None
    pass_env: str = ""


class COptions(AgentOptions, frozen=True):
    workflow: bool = True
    manifests: bool = True
    helpers: bool = True
