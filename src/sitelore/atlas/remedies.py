"""What got a run past a pitfall. It must reach what the failed action was after."""

from difflib import get_close_matches

from msgspec.structs import replace

from sitelore.atlas.facts import Outcome, Pitfall, Sequel
from sitelore.atlas.faults import Fault
from sitelore.atlas.messages import fields_of
from sitelore.atlas.moves import Move
from sitelore.atlas.stories import SHOWN_CHARS
from sitelore.page.address import WORD
from sitelore.page.lines import Kind
from sitelore.page.sections import Zone
from sitelore.page.text import shortened, text_of
from sitelore.page.tree import TEXT_FIELDS, TICK_FIELDS

DETOUR = 3  # steps that may still be meant to get past a failure


def with_remedy(pitfall: Pitfall, failed: Move) -> Pitfall:
    """The steps up to the first that reached what the failed one was after."""
    steps: list[Move] = []
    for move in failed.later:
        is_unseen = (
            move.action.verb in ("focus", "fill", "hover") or move.is_unseen
        ) and not move.error
        if move.complaints or move.fault is Fault.BLOCKED or not (move.has_effect or is_unseen):
            continue
        if move.submits and move.action == failed.action and _still_objects(move, failed):
            continue
        steps.append(move)
        if move.has_effect and reaches(move, failed):
            needed = _needed(steps, failed)
            between = [step for step in needed[:-1] if not step.enters]
            is_retry = not failed.complaints and move.action == failed.action
            if between[DETOUR:] or (is_retry and steps[DETOUR:]):
                break  # so much came between that nobody can say what helped
            return followed_by(pitfall, Sequel.WORKED, *needed)
        if move.leaves and not move.keeps_its_form:
            break
    first = next((step for step in steps if step.has_effect), None)
    if first and not _is_never_ticked(failed, first):
        return followed_by(pitfall, Sequel.WENT_ON, first)
    return replace(pitfall, sequel=Sequel.STUCK if failed.later else Sequel.ENDED)


def followed_by(pitfall: Pitfall, sequel: Sequel, *steps: Move) -> Pitfall:
    remedy = tuple(step.actions for step in steps)
    return replace(pitfall, sequel=sequel, remedy=remedy, then=outcome_of(steps[-1]))


def unproven(pitfall: Pitfall, failed: Move) -> Pitfall:
    """Claims only what came next: the whole remedy if it followed at once, or else one step."""
    steps = [move for move in failed.later if move.has_effect]
    is_next = pitfall.remedy == tuple(step.actions for step in steps[: len(pitfall.remedy)])
    return followed_by(pitfall, Sequel.WENT_ON, *steps[: len(pitfall.remedy) if is_next else 1])


def seeks_another_thing(refusal: Pitfall, failed: Move) -> bool:
    """A look-up that is answered for other words need not have found what was sought."""
    if refusal.sequel is not Sequel.WORKED:
        return False
    if not any(m.searches for m in (failed, *failed.later) if m is failed or reaches(m, failed)):
        return False
    sought = {each.element: each.value for each in reversed(failed.entries) if each.verb == "fill"}
    return any(
        action.verb == "fill" and not _rewords(action.value, sought.get(action.element, ""))
        for step in refusal.remedy
        for action in step
    )


def _rewords(new: str, old: str) -> bool:
    """Whether most of the name is kept. What follows a comma only narrows it, as a town does."""
    if sum(map(str.isdigit, old)) > sum(map(str.isalpha, old)):
        return True  # a date or an amount in another format shares few words
    name, words = WORD.findall(old.partition(",")[0].casefold()), WORD.findall(new.casefold())
    kept = (word for word in name if get_close_matches(word, words, cutoff=0.8))
    return 2 * sum(map(len, kept)) >= sum(map(len, name))


def _still_objects(move: Move, failed: Move) -> bool:
    """A form that is refused twice in the same words shows nothing new the second time."""
    said = {line for line, _ in failed.difference.now if line.kind is not Kind.FIELD}
    standing = (text_of(line) for line in said.intersection(move.after.lines))
    return move.keeps_its_form and any(
        complaint.partition(' (at "')[0] == text
        for text in standing
        for complaint in failed.complaints
    )


def _is_never_ticked(failed: Move, following: Move) -> bool:
    """A box that went while the page stayed may have been chosen after all."""
    is_there = _is_ticked(failed, following, is_after=True) is not None
    return failed.action.role in TICK_FIELDS and (is_there or following.leaves)


def _needed(steps: list[Move], failed: Move) -> list[Move]:
    """Without the other work that the run did in between."""
    *between, last = steps
    if failed.complaints or last.action == failed.action:
        purposes = list(map(_purpose, steps, [*steps[1:], None]))
        return [step for n, step in enumerate(steps) if purposes[n] not in purposes[n + 1 :]]
    needed, is_unbroken = [last], True
    for step in reversed(between):
        is_unbroken = is_unbroken and _prepares(step, last)
        if is_unbroken or any(_brings_its_element(step, each) for each in needed):
            needed.insert(0, step)
    return needed


def _prepares(step: Move, last: Move) -> bool:
    if step.action.verb == "focus":
        return last.action.verb == "press"
    if step.action.verb == last.action.verb == "press" and step.action.role == last.action.role:
        return True  # each key goes on from where the one before left off
    shown = (text_of(line) for line, old in step.difference.now if not old)
    name = last.action.name
    return bool(name) and (step.action.name == name or any(name in text for text in shown))


def _brings_its_element(step: Move, user: Move) -> bool:
    """As the click does that opens a dropdown. A page that is drawn anew only renumbers it."""
    old, new = step.before.page.elements, step.after.page.elements
    if not (element := new.get(user.target_id)) or user.target_id in old:
        return False
    return not any((x.role, x.name) == (element.role, element.name) for x in old.values())


def _purpose(step: Move, following: Move | None) -> object:
    """Of the tries at one field, one menu or one dialog, the last counts."""
    if following and _is_picked(following, step):
        return "opens", step.target_id
    if step.earlier and _is_picked(step, step.earlier[0]):
        return "picks", step.earlier[0].target_id
    return step.action.in_general() if step.enters or step.only_dismisses or step.submits else step


def _is_picked(item: Move, opener: Move) -> bool:
    is_item = item.action.role.startswith("menuitem") or item.picks
    return is_item and opener.action.verb == "click" and opener.action.role != item.action.role


def reaches(move: Move, failed: Move) -> bool:
    """Whether the page after `move` is as the failed action would have left it."""
    action = failed.action
    name = action.name.rstrip("…")
    if failed.complaints:
        is_resent = move.commits and "Enter" in (action.value, move.action.value)
        is_there = move.before.place.title in (failed.before.place.title, failed.after.place.title)
        is_taken = is_there and not _still_objects(move, failed)
        return is_taken and (move.action == action or is_resent)
    if action.role in TICK_FIELDS:
        was = _is_ticked(failed, failed, is_after=False)
        if (now := _is_ticked(failed, move, is_after=True)) is None:  # a choice may hide its box
            is_named = bool(name) and move.action.name == action.name
            return move is not failed and (is_named or _is_on_its_label(move, failed))
        return was is not None and now != was
    if action.role == "option" or action.verb in ("fill", "select"):
        wanted = (action.value or name).rstrip("…").casefold()
        # Words in a text field pick no option, and neither does another page.
        others = TEXT_FIELDS if action.verb != "fill" else set()
        old, new = (
            sum(
                f.value.casefold().startswith(wanted)
                for f in fields_of(page)
                if f.role not in others
            )
            for page in (move.before, move.after)
        )
        return bool(wanted) and new > old and move.keeps_its_form
    if move is failed or not name or not move.has_effect:
        return False
    if move.action.name == action.name and move.action.verb in (action.verb, "press"):
        # A page also changes by itself, so a button that it ignored must do more than that.
        is_proven = bool(failed.error) or move.commits or move.urls[0] != move.urls[1]
        return is_proven and move.before.place == failed.before.place
    return action.role == "link" and move.leaves and move.after.title.startswith(name)


def _is_on_its_label(move: Move, failed: Move) -> bool:
    label, box = (move.before.page.elements.get(each.target_id) for each in (move, failed))
    return bool(label and label.role == "label" and box in label.children)


def _is_ticked(failed: Move, move: Move, *, is_after: bool) -> bool | None:
    """The state of the box that `failed` aimed at, found by its name or else by its id."""
    elements = (move.after if is_after else move.before).page.elements
    name = failed.action.name.rstrip("…")
    boxes = [elements[failed.target_id]] if failed.target_id in elements else []
    boxes += (node for node in elements.values() if name and node.name.startswith(name))
    return next(("checked" in box.states for box in boxes if box.role == failed.action.role), None)


def outcome_of(move: Move) -> Outcome:
    if move.leaves:
        return Outcome(move.arrival)
    frame = {x for s in move.after.page.sections if s.zone is Zone.FRAME for x in s.lines}
    new = [line for line, _ in move.difference.now]
    shown = [line for line in new if line not in frame] or new
    return Outcome(shown=tuple(shortened(line, SHOWN_CHARS) for line in shown[:2]))
