"""The manual's examples run, and it leaves out no command, flag or limit."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import sitelore as library
from sitelore import limits
from sitelore.cli import app
from sitelore.formats.sources import SAMPLE
from tests.commands import sitelore

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def commands_of(group: click.Group, prefix: str = "") -> dict[str, click.Command]:
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        is_group = isinstance(command, click.Group)
        found |= commands_of(command, f"{prefix}{name} ") if is_group else {prefix + name: command}
    return found


COMMANDS = commands_of(app)


def text_of(page: str) -> str:
    return PAGES[page].read_text(encoding="utf-8")


def examples(page: str) -> list[tuple[str, str]]:
    """Each Python block, and each `sitelore` line of a shell block, with its language."""
    found = []
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", text_of(page), re.M | re.S):
        if language == "python":
            found.append((language, block))
        else:
            lines = block.replace("\\\n", "").splitlines()
            found += [(language, line) for line in lines if line.startswith("sitelore ")]
    return [(language, code) for language, code in found if "../shared" not in code]


def sections(page: str) -> dict[str, str]:
    return dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", text_of(page), re.M))


@pytest.fixture(scope="module")
def sample_store(tmp_path_factory: pytest.TempPathFactory) -> Path:
    store = tmp_path_factory.mktemp("sample")
    sitelore("add", SAMPLE, "--store", store, "--embedder", "none")
    return store


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_run(page: str, sample_store: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """In order, beside the sample as `runs` and a default store that is filled from it."""
    monkeypatch.delenv("SITELORE_STORE")
    shutil.copytree(SAMPLE, "runs")
    shutil.copytree(sample_store, ".sitelore")
    names: dict[str, object] = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            command = re.split(r" [|>] ", code)[0]
            assert sitelore(*shlex.split(command, comments=True)[1:]).out, code


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name: str) -> None:
    headings = (name, f"sitelore {name}")
    pages = [page for page in PAGES if any(heading in sections(page) for heading in headings)]
    text = "".join(text_of(page) for page in pages if page != "cli.md")
    manual = sections("cli.md")
    text += manual.get(name, "") + manual["Options of every command"]
    if f"`{name}`" in manual["Filters"]:
        text += manual["Filters"]
    if "(models.md" in text:
        text += text_of("models.md")
    assert pages
    assert f"`{name.split()[0]}`" in text_of("cli.md") or name in manual
    options = [each for each in COMMANDS[name].params if each.opts[0].startswith("--")]
    assert {each.opts[0] for each in options} <= set(re.findall(r"[` ](--[\w-]+)", text))
    assert COMMANDS[name].help
    assert all(each.help for each in options)


def test_every_public_name_is_documented() -> None:
    methods = [name for name in vars(library.Memory) if not name.startswith("_")]
    assert {*library.__all__, *methods} <= set(re.findall(r"`(\w+)", text_of("library.md")))


def test_every_limit_is_documented() -> None:
    stated = re.findall(r"\| ([\d,]+)", sections("input.md")["Limits"])
    actual = [f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert sorted(stated) == sorted(actual)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page: str) -> None:
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(page), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
