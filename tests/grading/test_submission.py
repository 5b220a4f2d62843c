"""From a method to an archive, through the stand-in for the official harness."""

import shutil
from pathlib import Path

from sitelore.bench.folder import RunFolder
from sitelore.bench.metrics import aggregate
from tests.bench import layout
from tests.chat_server import ChatServer
from tests.commands import sitelore

STAND_IN = Path(layout.__file__).with_name("official_stand_in")


def test_only_a_run_of_the_official_harness_is_packaged(chat_server: ChatServer) -> None:
    chat_server.default = layout.honest
    dynamic = layout.question("change", "w3", question_type="dynamic-environment")
    haystacks = layout.SMALL | {"change": layout.SMALL["plain"]}
    layout.write_data(questions=[*layout.QUESTIONS, dynamic], small=haystacks, medium=haystacks)
    shutil.copytree(STAND_IN, "checkout")
    Path("method.py").touch()
    package = ("bench", "package", "--name=x", "--description=method.py", "--code=method.py")

    sitelore("bench", "run", "data", "--out=ours", "--preset=paper")
    assert "prompts are not the official" in sitelore(*package, "ours", status=1).err

    sitelore("bench", "official", "checkout", "data", "--out=theirs", "--preset=paper", "--name=a")
    for run in RunFolder.find(Path("theirs")):  # the stand-in writes only the overall accuracy
        run.write_metrics(aggregate(run.results()))
    overview = sitelore(*package, "theirs", "--json").json
    assert (overview["method"], overview["operating_points"][0]["name"]) == ("sitelore", "a")
