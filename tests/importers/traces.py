"""Traces for the importers: real ones from `fixtures`, and small ones made to order."""

import base64
import gzip
import json
import pickle
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from sitelore.formats.files import read_paths
from sitelore.formats.redaction import Redaction
from sitelore.formats.sources import Problem, Source
from sitelore.page.actions import read_actions
from sitelore.page.read import read_page
from sitelore.trajectory import Trajectory
from tests.runs import page, png

FIXTURES = Path(__file__).with_name("fixtures")
CASES = FIXTURES / "cases"  # made up, in the shapes of real producers
HISTORIES = sorted(FIXTURES.glob("browser-use-*.json"))
SESSIONS = sorted(FIXTURES.glob("playwright-mcp-*"))
TRACES = sorted(FIXTURES.rglob("trace*.zip"))
LATEST_HISTORY = FIXTURES / "browser-use-0.13.14.json"
EPISODE = "2025-03-01_10-00-00_Agent_on_shop.order_7"
REFERENCE_ANSWER = "Quxlandia"


def read_one(path: Path | str, is_masked: bool = True) -> Source:
    (source,) = read_paths([Path(path)], Redaction(is_masked))
    assert isinstance(source, Source), source
    return source


def problem_with(path: Path | str) -> str:
    (problem,) = read_paths([Path(path)])
    assert isinstance(problem, Problem), problem
    return problem.cause


def steps_of(run: Trajectory) -> list[str]:
    """Each action in words, with its elements looked up on the page before."""
    return [
        "; ".join(map(str, read_actions(state.action or "", read_page(before.text).elements)))
        for before, state in zip(run.states, run.states[1:], strict=False)
    ]


def exported(path: Path | str) -> str:
    return json.dumps(read_one(path).trajectory.to_dict(), ensure_ascii=False)


def instance(name: str, **attributes: Any) -> Any:
    """An object of one of BrowserGym's classes, which exist only while `pickled` runs."""
    if not hasattr(_LOOP, name):
        setattr(_LOOP, name, type(name, (), {"__module__": _LOOP.__name__}))
    made = getattr(_LOOP, name)()
    vars(made).update(attributes)
    return made


_LOOP = ModuleType("browsergym.experiments.loop")


def pickled(value: Any, protocol: int = 4) -> bytes:
    with patch.dict(sys.modules, {"browsergym": ModuleType("browsergym"), _LOOP.__name__: _LOOP}):
        return pickle.dumps(value, protocol)


def step(action: str | None, think: str = "", reward: Any = 0, **seen: Any) -> dict[str, Any]:
    observation = {
        "url": "https://shop.example/orders/new",
        "goal": "Make an order",
        "axtree_txt": page("New order", "Customer", "Password"),
        "active_page_index": np.array([0]),
        "last_action": "",
        "last_action_error": "",
    }
    return {
        "obs": {key: value for key, value in (observation | seen).items() if value is not None},
        "action": action,
        "reward": reward,
        "terminated": bool(reward),
        "agent_info": instance("AgentInfo", think=think),
        "profiling": instance("StepTimestamps", env_start=1740823200.5),
    }


def order_steps() -> list[dict[str, Any]]:
    return [
        step("fill('10', 'Ada')", "The customer comes first."),
        step("click('4')", "Now save.", last_action="fill('10', 'Ada')"),
        step(
            None,
            reward=1.0,
            last_action="click('4')",
            last_action_error="TimeoutError: 500ms exceeded",
            url="https://shop.example/orders",
            axtree_txt=page("Orders", "Search"),
        ),
    ]


def raw_tree(id_among_properties: bool = False) -> dict[str, Any]:
    def node(number: int, role: str, name: str, *children: int, **properties: Any) -> dict:
        made = {"nodeId": str(number), "childIds": [str(child) for child in children]}
        if role in ("textbox", "button"):
            (properties if id_among_properties else made)["browsergym_id"] = f"a{number}"
        listed = [{"name": key, "value": {"value": value}} for key, value in properties.items()]
        return made | {"role": {"value": role}, "name": {"value": name}, "properties": listed}

    nodes = [
        node(1, "RootWebArea", "New order", 2),
        node(2, "generic", "", 3, 4),
        node(3, "textbox", "Customer", required=True, focusable=True) | {"value": {"value": "Ada"}},
        node(4, "button", "Save", 5),
        node(5, "StaticText", "Save"),
    ]
    return {"nodes": nodes}


def write_episode(
    folder: Path | str, steps: list[dict[str, Any]], reward: float | None = 1, protocol: int = 4
) -> Path:
    """With no reward it is unfinished."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    task = instance("EnvArgs", task_name="shop.order")
    agent = instance("AgentArgs", agent_name="Agent", api_key="kept-out-of-the-store")
    arguments = instance("ExpArgs", env_args=task, agent_args=agent)
    (folder / "exp_args.pkl").write_bytes(pickled(arguments, protocol))
    for number, fields in enumerate(steps):
        content = pickled(instance("StepInfo", step=number, **fields), protocol)
        (folder / f"step_{number}.pkl.gz").write_bytes(gzip.compress(content, mtime=0))
        (folder / f"screenshot_step_{number}.png").write_bytes(png(number))
    if reward is not None:
        summary = {"cum_reward": reward, "err_msg": None}
        (folder / "summary_info.json").write_text(json.dumps(summary))
    return folder


def render(task: int = 7) -> str:
    """As WebArena writes one: nothing escaped, and a div left open in each step."""
    form = (
        "Tab 0: Home | Tab 1 (current): Orders\n\n[1] RootWebArea 'Orders' focused: True\n"
        "\t[5] textbox 'Customer' required: True\n\t[6] checkbox 'Gift' checked: false\n"
        "\t[7] link 'Terms </pre> & <b>more</b>'"
    )
    found = "Tab 0 (current): Ada\n\n[1] RootWebArea 'Ada'\n\t[9] StaticText 'Lives in Oslo'"
    missed = 'Attempt to perfom "click" on element "[99]" but no matching element found.'
    steps = [
        ("orders", form, "None", "click [99] where [99] is "),
        ("orders", form, missed, "type [5] [Ada [VIP] ] where [5] is textbox 'Customer'"),
        ("orders?q=Ada", found, "type [5] [Ada [VIP] ]", "stop [Oslo]"),
    ]
    config = (
        f"sites: ['shop']\ntask_id: {task}\nintent_template: Where does {{{{name}}}} live?\n"
        "intent: Where does Ada live?\nGive the city.\nrequire_reset: False\n"
        f"eval: {{'reference_answers': {{'exact_match': '{REFERENCE_ANSWER}'}}}}\n"
    )
    body = "".join(_rendered_step(number, *each) for number, each in enumerate(steps))
    return (
        f"\n<!DOCTYPE html>\n<html>\n    <body>\n     <pre>{config}</pre>\n{body}</body>\n</html>"
    )


def _rendered_step(number: int, path: str, tree: str, previous: str, action: str) -> str:
    url, image = f"http://shop.example/{path}", base64.b64encode(png(number, (8, 8))).decode()
    return (
        f"<h2>New Page</h2>\n<h3 class='url'><a href={url}>URL: {url}</a></h3>\n"
        f"<div class='state_obv'><pre>{tree}</pre><div>\n"
        f"<img src='data:image/png;base64,{image}' style='width:50vw; height:auto;'/>\n"
        f"<div class='prev_action' style='background-color:pink'>{previous}</div>\n"
        "<div class='predict_action'><div class='raw_parsed_prediction' style='x'>"
        f"<pre>Thought {number}.</pre></div><div class='action_object' style='x'><pre>{{}}</pre>"
        f"</div><div class='parsed_action' style='x'><pre>{action}</pre></div></div>\n"
    )
