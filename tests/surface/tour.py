"""Uses every command and method once, and notes the JSON, kinds, options and variables it meets."""

import os
import shutil
import sys
import threading
from collections import defaultdict
from contextlib import chdir, contextmanager
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from sitelore.cli import app
from tests.assisted import tracker
from tests.bench import layout
from tests.bench.hub_stand_in import Hub
from tests.chat_server import ChatServer
from tests.commands import sitelore
from tests.endpoint import Endpoint
from tests.grading import stored_runs
from tests.paper.agents import agent, span, writes
from tests.paper.controller import competent
from tests.runs import write_lines
from tests.surface import servers
from tests.surface.library import library
from tests.surface.shapes import of_command, of_json
from tests.surface.snapshot import literal

_OURS = ("SITELORE_", "OPENAI_", "HF_ENDPOINT", "XDG_CACHE_HOME")
_RUN_FILES = ("per_question.jsonl", "aggregated_metrics.json", "run_args.json")
_QUESTIONS = (
    'Has a new issue a "Blocker" priority?',
    "How do I get from Home to the Gantt page?",
    "How do I file a bug?",
    "Why does Create fail on a new issue?",
    "What happens after I click Create on a new issue?",
)


def take_surface():
    tour = _Tour()
    with _sandbox() as (embedder, hub), _variables_read() as variables:
        tour.use_a_store()
        served = servers.http() | servers.mcp()
        tour.use_the_benchmark(hub)
        tour.use_the_methods()
        tour.use_a_plugin()
        # A server's client and a cluster's read their variables before they find that it is none.
        sitelore("stats", f"--store={embedder.url}", status=1)
        with patch.dict(os.environ, SITELORE_OPENSEARCH_PASSWORD="no user's"):
            sitelore("stats", f"--store=opensearch+{embedder.url}/lore", status=1)
    printed = {}
    for owner, values in tour.printed.items():
        printed |= of_json(owner, *values)
    environment = {"environment": {name: {} for name in sorted(variables)}}
    return library() | of_command("sitelore", app) | environment | tour.met | printed | served


class _Tour:
    def __init__(self):
        self.printed = defaultdict(list)
        self.met = defaultdict(dict)

    def run(self, command, *arguments, status=0):
        value = sitelore(*command.split(), *arguments, "--json", status=status).json
        for entry in value if isinstance(value, list) else ():
            if "metrics" in entry:  # what is under these keys is noted once, from its file
                entry["metrics"] = dict.fromkeys(entry["metrics"])
        self.printed[f"sitelore {command} --json"].append(value)
        self.met["commands that print JSON"][command] = {"gives": type(value).__name__}
        return value

    def query(self, question, *flags):
        for item in self.run("query", question, *flags)["items"]:
            self.met["Item.kind"][item["kind"]] = {}

    def use_a_store(self):
        self.run("add", write_lines("runs.jsonl", tracker.runs(Path.cwd())))
        self.run("add", "runs.jsonl", "--dry-run")
        self.run("add", write_lines("bad.jsonl", [{"id": "bad"}]), status=1)
        note = self.run("note", "r1:1", "Ask before you choose High.", "--author=support")
        for question in _QUESTIONS:
            self.query(question)
        self.run("ask", "Which priorities can a new issue have?")
        self.run("advise", "See the plan", "--at=r2:0")
        self.run("advise", "File a bug", "--at=r1:1")
        self.run("search", "priority")
        self.run("show", "r1")
        self.run("show", "r1:1")
        self.run("label", "r3", "--tag=long")
        self.run("site", "shop.example", "--name=Shop")
        for command in ("list", "stats", "note", "reindex", "check"):
            self.run(command)
        self.run("note", f"--remove={note['id']}")
        mark = self.run("mark", "r1:0", "It skips the review.", "--author=support")
        self.run("mark")
        self.run("mark", f"--remove={mark['id']}")
        self.run("export", "--folder=exported")
        self.run("runbook", "runbook")
        self.run("copy", "store", "copied")
        self.run("backup", "backed-up")
        self.run("restore", "backed-up", "--store=restored")
        self.run("forget", "r3")
        self.run("demo")

    def use_the_benchmark(self, hub):
        data = layout.write_data()
        hub.files = {"questions.jsonl": (data / "questions.jsonl").read_bytes()}
        with patch("huggingface_hub.constants.HF_HUB_OFFLINE", False):  # read once, on import
            self.run("bench download", "downloaded", "--no-screenshots")
        self.run("bench validate", "data")
        inputs = ("data/questions.jsonl", "data/trajectories.jsonl")
        self.run("bench build", *inputs, "--out=built", "--small=4", "--medium=2", "--no-filter")
        self.run("bench run", "data", "--out=out", "--dry-run")
        self.run("bench run", "data", "--out=out")
        self.run("bench run", "data", "--out=out", "--name=small", "--budget=100")
        for name in _RUN_FILES:
            self.printed[name].append(layout.read(name))
        del self.printed["run_args.json"][0]["sitelore"]["versions"]  # of whatever is installed
        self.run("bench grade", "out")
        self.run("bench report", "out")
        shutil.copytree(Path(layout.__file__).with_name("official_stand_in"), "checkout")
        self.run("bench official", "checkout", "data", "--out=theirs", "--domain=web", "--limit=1")
        self._package()
        self._draft(*inputs)

    def _draft(self, questions, runs):
        models = ("--filter-model=a", "--filter-model=b")
        finds_nothing = agent("""Path("bearers.json").write_text('{"questions": []}')""")
        self.run("bench goals", runs, "--out=goals")
        self.run("bench twins", questions, runs, "--out=twins")
        self.run("bench distractors", questions, *models, "--out=choices")
        self.run("bench bearers", questions, runs, f"--option=command={finds_nothing}", "--out=b")

    def _package(self):
        write_lines("questions.jsonl", [{"domain": "web"}, {"domain": "enterprise"}] * 5)
        for domain in ("web", "enterprise"):
            rows = stored_runs.rows("+" * 5, domain)
            stored_runs.write_run(f"runs/m_{domain}_small", rows, trajectories_path="t.jsonl")
        Path("about").touch()
        self.run("bench package", "runs", "--name=entry", "--description=about", "--code=about")

    def use_the_methods(self):
        """The benchmark names every method, and records each one's options with their defaults."""
        refusal = sitelore("bench", "run", "data", "--out=out", "--method=?", status=1).err
        os.environ["SITELORE_STORE"] = "orders"
        sitelore("add", "data")
        for method in refusal.rpartition("choose from ")[2].strip().split(", "):
            flags = [f"--method={method}", "--embedder-model=openai:test"]
            if method in ("codex", "agentrunbook-c", "oracle-codex"):
                flags.append(f"--option=command={agent(writes('str()', span('w0', 0, 1)))}")
            if method == "oracle-codex-direct":
                answers = """Path("answer.json").write_text('{"answer": "A"}')"""
                flags.append(f"--option=command={agent(answers)}")
            layout.bench_run(*flags, f"--name=m-{method}", "--no-reader", "--limit=1")
            recorded = layout.read("run_args.json", f"m-{method}_web_small")["sitelore"]
            self.met[f"--method {method}"] = {
                name: {} if name == "command" else {"default": literal(value)}
                for name, value in recorded["options"].items()
            }
            if recorded["oracle"]:
                continue
            if method == "agentrunbook-r":
                flags.append("--option=rerank=true")
            if method.startswith(("rag", "agentrunbook-r")):
                self.run("reindex", *flags, "--dry-run")
                self.run("reindex", *flags)
            self.query("Which fields has a new order?", *flags)

    def use_a_plugin(self):
        Path("mine-1.dist-info").mkdir()
        Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
        entry = "[sitelore.memories]\nmine = tests.bench.memories:Says\n"
        Path("mine-1.dist-info/entry_points.txt").write_text(entry)
        with patch.object(sys, "path", [*sys.path, str(Path.cwd())]):
            layout.bench_run("--method=mine", "--no-reader", "--limit=1")
        self.met["entry point groups"]["sitelore.memories"] = {}
        scripts = distribution("sitelore").entry_points.select(group="console_scripts")
        self.met["programs"] = {name: {} for name in scripts.names}


def _reply(request):
    """Plays every role."""
    if "tools" in request or "response_format" in request:
        return {"screens": [1], "searches": ["order"], "claims": [], "verdict": "not found"}
    if request.get("stream"):
        return "Low, Normal and High [r1:1]."
    if layout.is_for_reader(request):
        return layout.honest(request)
    try:
        return competent(request)
    except StopIteration:  # none of the paper's prompts, so a judge's
        return layout.honest(request)


@contextmanager
def _sandbox():
    """A folder and servers of its own, and none of the user's settings."""
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        ChatServer(_reply) as chat,
        Endpoint() as embedder,
        Hub({}) as hub,
    ):
        threading.Thread(target=embedder.serve_forever, args=(0.01,)).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        env |= chat.env | {"HF_ENDPOINT": hub.url, "HF_TOKEN": "", "HF_HUB_OFFLINE": "1"}
        env |= {"SITELORE_STORE": "store", "SITELORE_EMBEDDER": "none"}
        env |= {"SITELORE_EMBEDDINGS_URL": embedder.url, "XDG_CACHE_HOME": f"{folder}/cache"}
        try:
            with patch.dict(os.environ, env, clear=True):
                yield embedder, hub
        finally:
            embedder.shutdown()


@contextmanager
def _variables_read():
    """Those that sitelore asks for by name, itself or through click."""
    names, real = set(), type(os.environ).__getitem__

    def spy(environ, name):
        caller = sys._getframe(1)
        while caller.f_code.co_name in ("get", "getenv"):
            caller = caller.f_back
        if name.startswith(_OURS) and caller.f_globals["__name__"].startswith(
            ("sitelore", "click")
        ):
            names.add(name)
        return real(environ, name)

    with patch.object(type(os.environ), "__getitem__", spy):
        yield names
