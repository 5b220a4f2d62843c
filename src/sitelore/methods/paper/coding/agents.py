"""How an agent is started: Codex in its sandbox, or a command of the user's."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.methods.paper.coding.output import AgentOptions
from sitelore.methods.paper.coding.trace import last_words
from sitelore.models.settings import OPENAI_URL, is_url, public_url

_WATCHER = Path(__file__).with_name("watcher.py")

_INSTALL = "install it with `npm install -g @openai/codex`, or name it with --option codex=PATH"
_NETWORK = (
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy", "CODEX_CA_CERTIFICATE"),
)
_KEY_VARIABLE = "SITELORE_AGENT_KEY"
_PROFILE = "sitelore"
_CHECK_SECONDS = 120
# These would reach beyond the model's endpoint, outlive the attempt, or act unseen in its trace.
_FEATURES_OFF = (
    *("apps", "plugins", "remote_plugin", "browser_use", "computer_use", "image_generation"),
    *("daemon_auto_start", "daemon_updates", "in_app_updates", "api_key_model_discovery"),
    *("goals", "hooks", "shell_snapshot", "unbounded_connection_retries"),
)


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    environment: Mapping[str, str]  # the whole of it
    folder: Path


@dataclass(frozen=True)
class Exit:
    code: int
    seconds: float
    timed_out: bool
    interrupted: bool


def run(launch: Launch, timeout: float, stdout: Path, stderr: Path) -> Exit:
    """When this returns, the agent's process group has gone."""
    started = time.perf_counter()
    timed_out = interrupted = False
    with (
        stdout.open("wb") as out,
        stderr.open("wb") as err,
        subprocess.Popen(
            [sys.executable, "-I", "-S", _WATCHER, *launch.command],
            cwd=launch.folder,
            env=launch.environment,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
        ) as watcher,
    ):
        try:
            watcher.wait(timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
        except KeyboardInterrupt:
            interrupted = True
        watcher.communicate()  # closes its input, which tells it to end the group
    interrupted = interrupted or watcher.returncode == -signal.SIGINT
    return Exit(watcher.returncode, time.perf_counter() - started, timed_out, interrupted)


class Agent(ABC):
    is_confined = False

    @abstractmethod
    def launch(self, folder: Path, trajectories: Path, prompt: str) -> Launch:
        """The folder's parent is the attempt's own, for whatever else the agent needs."""

    def sessions(self, folder: Path) -> Iterable[Path]:
        """The agent's own records of the attempt in this folder."""
        return ()

    def explain(self, error: str) -> ModelUnavailable:
        """For an agent that never got to work."""
        return ModelUnavailable(f"the coding agent failed ({error}); check --option command")

    def scrubbed(self, text: str) -> str:
        return text


def choose_agent(options: AgentOptions) -> Agent:
    if os.name != "posix":
        raise InvalidInput("coding agents need Linux or macOS; on Windows, use WSL")
    return OwnAgent(options) if options.command else CodexAgent(options)


class OwnAgent(Agent):
    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        program, *self._arguments = _words("command", options.command or "") or [""]
        self._program = _find(program, "install it, or correct --option command")

    def launch(self, folder: Path, trajectories: Path, prompt: str) -> Launch:
        values = {"{prompt}": prompt, "{folder}": str(folder), "{model}": self._options.model}
        placeholder = re.compile("|".join(map(re.escape, values)))
        arguments = [placeholder.sub(lambda found: values[found[0]], a) for a in self._arguments]
        if not any("{prompt}" in argument for argument in self._arguments):
            arguments.append(prompt)
        environment = _environment(folder, self._options.pass_env.split(","))
        return Launch([str(self._program), *arguments], environment, folder)


class CodexAgent(Agent):
    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        self._program = _find(options.codex, _INSTALL)
        self._arguments = _words("args", options.args)
        self._url, self._key = _endpoint(options)
        self.is_confined = options.sandbox

    def launch(self, folder: Path, trajectories: Path, prompt: str) -> Launch:
        home = folder.with_name("codex")
        home.mkdir()
        environment = _environment(folder, self._options.pass_env.split(","))
        (home / "config.toml").write_text(
            _toml(self._config(folder, trajectories, environment)), encoding="utf-8"
        )
        environment["CODEX_HOME"] = str(home)
        if self.is_confined:
            self._check_sandbox(folder, environment)
        command = [str(self._program), "exec", "-C", str(folder), "--skip-git-repo-check", "--json"]
        if not self.is_confined:
            command.append("--dangerously-bypass-approvals-and-sandbox")
        key = {_KEY_VARIABLE: self._key} if self._key else {}
        return Launch([*command, *self._arguments, prompt], environment | key, folder)

    def sessions(self, folder: Path) -> Iterable[Path]:
        return folder.with_name("codex").glob("sessions/**/*.jsonl")

    def explain(self, error: str) -> ModelUnavailable:
        remedy = "check that the endpoint runs and serves the Responses API"
        if re.search(r"\b40[13]\b", error):  # the server's words may echo part of the key
            error, remedy = "the key was refused", f"set it in {self._options.key_env}"
        elif re.search(r"\b429\b", error):
            remedy = "try later, or with fewer questions at once"
        elif re.search(r"\b40[04]\b", error):
            remedy = "check --option model and the URL, which must serve the Responses API"
        who = f"Codex ({self._options.model} at {public_url(self._url)})"
        return ModelUnavailable(f"{who} failed: {error}; {remedy}")

    def scrubbed(self, text: str) -> str:
        text = text.replace(self._url, public_url(self._url))
        return text.replace(self._key, "[key]") if self._key else text

    def _config(
        self, folder: Path, trajectories: Path, environment: Mapping[str, str]
    ) -> dict[str, Any]:
        provider = {"name": _PROFILE, "base_url": self._url, "wire_api": "responses"}
        for_commands = {name: environment[name] for name in ("PATH", "HOME", "TMPDIR", "LANG")}
        config: dict[str, Any] = {
            "model": self._options.model,
            "model_reasoning_effort": self._options.effort,
            "model_provider": _PROFILE,
            "model_providers": {
                _PROFILE: provider | ({"env_key": _KEY_VARIABLE} if self._key else {})
            },
            "approval_policy": "never",
            "allow_login_shell": False,
            "shell_environment_policy": {"inherit": "none", "set": for_commands},
            "project_root_markers": [],  # so that no folder above is read for instructions
            "agents": {"enabled": False},
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"metrics_exporter": "none"},
            "features": dict.fromkeys(_FEATURES_OFF, False),
        }
        if self.is_confined:
            readable = (":minimal", trajectories, _installation(self._program), *_python_folders())
            writable = (folder, environment["TMPDIR"])
            access = dict.fromkeys(map(str, readable), "read") | dict.fromkeys(
                map(str, writable), "write"
            )
            config["default_permissions"] = _PROFILE
            config["permissions"] = {_PROFILE: {"filesystem": access}}
        return config

    def _check_sandbox(self, folder: Path, environment: Mapping[str, str]) -> None:
        """Where it cannot work, every command would fail while the model was being paid."""
        command = [str(self._program), "sandbox", "-P", _PROFILE, "--", "python3", "-c", ""]
        out, err = folder.with_name("check.out"), folder.with_name("check.err")
        ended = run(Launch(command, environment, folder), _CHECK_SECONDS, out, err)
        if ended.interrupted:
            raise KeyboardInterrupt
        if ended.code:
            raise ModelUnavailable(
                f"Codex's sandbox does not start here ({last_words(err):.300}); use a recent "
                "Codex, and no wrapper of it, with user namespaces allowed, or in a container "
                "of your own add --option sandbox=false"
            )


def _endpoint(options: AgentOptions) -> tuple[str, str | None]:
    """OPENAI_API_KEY goes only to the URL that was set beside it."""
    home = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
    url = (options.base_url or home).rstrip("/")
    key = os.environ.get(options.key_env, "").strip() or None
    if options.key_env != AgentOptions().key_env:
        if not key:  # the variable is not named: a key pasted there by mistake would be printed
            raise ModelUnavailable("the variable in --option key_env is empty; set it")
    elif url != home.rstrip("/"):
        key = None
    if url == OPENAI_URL and not key:
        raise ModelUnavailable(
            "Codex has no key and no endpoint; set OPENAI_API_KEY, or set OPENAI_BASE_URL to a "
            "server of the Responses API"
        )
    if not is_url(url):
        raise ModelUnavailable("the coding agent's URL is not valid; begin it with http or https")
    return url, key


def _environment(folder: Path, passed: Iterable[str]) -> dict[str, str]:
    """An empty home, this Python first on the path, and nothing else of the caller's."""
    scratch = folder.with_name("scratch")
    scratch.mkdir()
    path = [str(Path(sys.executable).resolve().parent), os.environ.get("PATH", os.defpath)]
    own = {"HOME": str(scratch), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
    names = (*_NETWORK, *(name.strip() for name in passed))
    kept = {name: os.environ[name] for name in names if name in os.environ}
    return own | kept | {"PATH": os.pathsep.join(path)}


def _python_folders() -> set[Path]:
    """Not the whole prefix, which may be a home folder."""
    prefix = Path(sys.base_prefix).resolve()
    return {Path(sys.executable).resolve().parent, prefix / "lib", prefix / sys.platlibdir}


def _installation(program: Path) -> Path:
    """Codex runs itself and its own `rg` inside the sandbox. npm has them in a sibling package."""
    program = program.resolve()
    for folder in program.parents:
        if folder.name == "@openai" or (folder / "codex-package.json").is_file():
            return folder
    return program


def _find(program: str, remedy: str) -> Path:
    if found := shutil.which(os.path.expanduser(program)):  # noqa: PTH111 (Path drops "./")
        return Path(found).absolute()
    raise ModelUnavailable(f"there is no program {program!r:.200}; {remedy}")


def _words(option: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InvalidInput(f"the option {option} is wrong ({error}); correct it") from None


def _toml(table: Mapping[str, Any], separator: str = "\n") -> str:
    """Strings, booleans and lists of them are written in TOML as in JSON."""

    def value(given: Any) -> str:
        if isinstance(given, Mapping):
            return f"{{{_toml(given, ', ')}}}"
        return json.dumps(given, ensure_ascii=False)

    return separator.join(f"{value(key)} = {value(given)}" for key, given in table.items())
