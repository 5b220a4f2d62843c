"""Records the episodes of a BrowserGym environment."""

import io
from collections.abc import Mapping
from typing import Any, Self, Unpack

from sitelore.errors import InvalidInput
from sitelore.formats.axtree import flatten, render
from sitelore.formats.screenshots import data_uri
from sitelore.memory.memory import Memory
from sitelore.recording.run import Options, Run
from sitelore.trajectory import State, Trajectory


class RecordedEnv:
    """Stands in for the environment. Each episode is a run, stored as soon as it ends."""

    def __init__(self, env: Any, memory: Memory | None, options: Options) -> None:
        Run("", memory, **options)  # checks the options
        self.env = env
        self.trajectory: Trajectory | None = None  # the last episode that ended
        self._memory = memory
        self._options = options
        self._episodes = 0
        self._run: Run | None = None
        self._reward = 0.0
        self._page = State()

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("env"), name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, crash: BaseException | None, traceback: object) -> None:
        self._end(crash)
        self.close()

    def reset(self, *given: Any, **named: Any) -> Any:
        self._end()
        observation, info = self.env.reset(*given, **named)
        self._episodes += 1
        options = self._options.copy()
        if options.get("id") and self._episodes > 1:
            options["id"] = f"{options['id']}-{self._episodes}"
        self._run, self._reward = Run(_goal(observation), self._memory, **options), 0.0
        self._see(self._run, observation)
        return observation, info

    def step(self, action: str) -> Any:
        if (run := self._run) is None:
            return self.env.step(action)
        try:
            returned = self.env.step(action)
        except BaseException as crash:
            run.did(str(action))
            self._end(crash)
            raise
        observation, reward, terminated, truncated, _ = returned
        run.did(str(action), observation.get("last_action_error"))
        self._see(run, observation)
        self._reward += reward
        if terminated or truncated:
            run.outcome = self._reward > 0
            self._end()
        return returned

    def close(self) -> None:
        try:
            self._end()
        finally:
            self.env.close()

    def think(self, thought: str) -> None:
        """Records why the next action is taken."""
        if self._run:
            self._run.thought(thought)

    def observe(self) -> State:
        """The last observation, as `Memory.advise` takes it. Its ids are BrowserGym's."""
        return self._page

    def _see(self, run: Run, observation: Mapping[str, Any]) -> None:
        if "axtree_object" in observation:
            text = render(flatten(observation["axtree_object"]["nodes"]))
        elif not (text := observation.get("axtree_txt", "")):
            raise InvalidInput(
                "the observation has no accessibility tree; wrap the bare environment"
            )
        pixels = observation.get("screenshot") if run.takes_screenshots else None
        screenshot = None if pixels is None else _jpeg(pixels)
        self._page = State(text, observation.get("url", ""), screenshot=screenshot)
        run.saw(self._page)

    def _end(self, crash: BaseException | None = None) -> None:
        run, self._run = self._run, None
        if run:
            try:
                run.end(crash)
            finally:
                self.trajectory = run.trajectory


def record_env(env: Any, memory: Memory | None, **options: Unpack[Options]) -> RecordedEnv:
    """A BrowserGym environment whose episodes are stored. A reward above 0 is a success."""
    return RecordedEnv(env, memory, options)


def _goal(observation: Mapping[str, Any]) -> str:
    parts = (part.get("text", "") for part in observation.get("goal_object") or ())
    return "\n".join(filter(None, parts)) or str(observation.get("goal") or "")


def _jpeg(pixels: Any) -> str | None:
    from PIL import Image

    Image.fromarray(pixels).convert("RGB").save(content := io.BytesIO(), "JPEG", quality=80)
    return data_uri(content.getvalue())
