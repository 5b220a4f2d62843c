"""How changes, pitfalls and workflows read, both to word search and in a pack."""

from sitelore.atlas.facts import (
    Change,
    Edit,
    Outcome,
    Pitfall,
    Sequel,
    Stretch,
    Trouble,
    Visit,
    Workflow,
)
from sitelore.page.actions import clip, told
from sitelore.page.lines import Controls, Field, Line
from sitelore.page.text import text_of

# How much of a line is told, and so how much of it a story keeps.
NEW_CHARS = 400
OLD_CHARS = 200
GONE_CHARS = 100
SHOWN_CHARS = 160

MENU_OPENED = "a dropdown menu opened"
_STAYED = "stayed on the page"


def story_lines(story: Change | Pitfall) -> list[str]:
    """The action, and then all that came of it."""
    if isinstance(story, Change):
        return [told(story.actions), *effect_lines(story)]
    return [told(story.actions), *trouble_lines(story), *remedy_lines(story)]


def sequel_lines(story: Change | Pitfall) -> list[str]:
    """What came of the action, for where room is short."""
    return [line for line in story_lines(story)[1:] if line != _STAYED]


def effect_lines(change: Change) -> list[str]:
    lines = ["(it reported an error, so this may have another cause)"] * change.had_error
    if change.led_to is not None:
        return [*lines, f'led to "{change.led_to}"', *(f"message: {m}" for m in change.messages)]
    return [
        *lines,
        "led to another page of the same kind" if change.is_other_record else _STAYED,
        *[MENU_OPENED] * opens_menu(change),
        *([f"below: {clip(text_of(change.above), GONE_CHARS)}"] if change.above else []),
        *(line for edit in change.edits if edit.new for line in edit_lines(edit)),
        *_more(change.more_new, "lines new or changed"),
        *(line for edit in change.edits if not edit.new for line in edit_lines(edit)),
        *_more(change.more_gone, "lines gone"),
    ]


def opens_menu(change: Change) -> bool:
    """People ask about "the menu under my name", and no label on the page calls it a menu."""

    def is_open(line: Line | None) -> bool:
        return line is not None and any("expanded" in each.states for each in line.controls)

    new = [edit.new for edit in change.edits if edit.new and not edit.old]
    has_entries = any(isinstance(line, Controls) and line.members[1:] for line in new[:3])
    is_form = any(isinstance(line, Field) for line in new)
    unfolds = any(is_open(edit.new) and not is_open(edit.old) for edit in change.edits)
    return unfolds and has_entries and not is_form


def edit_lines(edit: Edit) -> list[str]:
    old, new = (text_of(line) if line else "" for line in (edit.old, edit.new))
    if old and new:
        return [f"now: {clip(new, NEW_CHARS)}", f" was: {clip(old, OLD_CHARS)}"]
    return [f"new: {clip(new, NEW_CHARS)}" if new else f"gone: {clip(old, GONE_CHARS)}"]


def trouble_lines(pitfall: Pitfall) -> list[str]:
    said = " / ".join(pitfall.messages)
    first, *rest = {
        Trouble.REFUSED: [f"the page objected: {said}"],
        Trouble.FAILED: [f"failed: {said}"],
        Trouble.FAILED_VISIBLY: [f"failed, and the page did not change: {said}"],
        Trouble.FALSE_ALARM: [f"reported {said}", f"yet {_outcome(pitfall.outcome)}"],
        Trouble.IGNORED: ["did nothing: no error, and the page did not change"],
        Trouble.ASTRAY: [f'led to "{pitfall.outcome.led_to}", and the run came straight back'],
        Trouble.LEFTOVER: [f"was needed first, as the list opened with a filter still on: {said}"],
        Trouble.PAGED: ["showed more of the list: its first page is not all of the results"],
        Trouble.RESET: [f"reset what had been entered in: {said}"],
    }[pitfall.trouble]
    return ["had already taken effect; tried again, it " * pitfall.is_repeat + first, *rest]


def remedy_lines(pitfall: Pitfall) -> list[str]:
    steps, then = "; ".join(map(told, pitfall.remedy)), f"then {_outcome(pitfall.then)}"
    is_retry = pitfall.remedy == (pitfall.actions,)
    return {
        Sequel.NO_NEED: [],
        Sequel.WORKED: [f"what worked: {'trying the same again' if is_retry else steps}", then],
        Sequel.WENT_ON: [f"the run went on with: {steps}", then],
        Sequel.STUCK: ["nothing that the run tried next worked"],
        Sequel.ENDED: ["the run ended here"],
    }[pitfall.sequel]


def step_lines(workflow: Workflow) -> list[str]:
    refusal = " / ".join(workflow.refusal)
    return [
        *map(_visit_line, workflow.steps),
        *_more(workflow.more_steps, "steps"),
        f'{"ended" if workflow.steps else "seen"} on "{workflow.end}"',
        *[f"not a way to follow, as its last form was refused: {refusal}"] * bool(refusal),
        *[told(workflow.reply)] * bool(workflow.reply),
    ]


def stretch_lines(stretch: Stretch) -> list[str]:
    later = stretch.length - stretch.start - sum(len(visit.moves) for visit in stretch.steps)
    return [
        *_more(stretch.start, "steps"),
        *map(_visit_line, stretch.steps),
        f'then on "{stretch.end}"',
        *_more(later, "steps"),
    ]


def _visit_line(visit: Visit) -> str:
    return f'on "{visit.title}": {"; ".join(map(told, visit.moves))}'


def _outcome(outcome: Outcome) -> str:
    if outcome.led_to is not None:
        return f'it led to "{outcome.led_to}"'
    shown = " / ".join(clip(text_of(line), SHOWN_CHARS) for line in outcome.shown)
    return f"the page showed: {shown}" if shown else "the page changed"


def _more(number: int, what: str) -> list[str]:
    return [f"[… {number} more {what}]"] if number else []
