"""Runs and goals that are large in one way each. `size` says how large."""

import random
from collections.abc import Callable
from typing import Any

from tests.runs import word_for

URL = "https://shop.example/list"
QUESTION = "Which orders are in the order list?"

Run = dict[str, Any]

SHAPES: dict[str, Callable[[int], Run]] = {}


def shape(make: Callable[[int], Run]) -> Callable[[int], Run]:
    SHAPES[make.__name__] = make
    return make


def words(size: int, joint: str = " ") -> str:
    return joint.join(map(word_for, range(size)))


def state(*lines: str, title: str = "Order list", action: str = "click('1')", **more: str) -> Run:
    text = "\n\t".join([f"RootWebArea '{title}'", "[1] link 'Next'", *lines, "[2] button 'Save'"])
    return {"url": URL, "accessibility_tree": text, "action": action, **more}


def at(name: str, *lines: str, **more: str) -> Run:
    return state(*lines, title=f"Order {name}", url=f"https://shop.example/{name}", **more)


def run(*states: Run, goal: str = "Find the order") -> Run:
    return {"id": "a", "goal": goal, "outcome": "success", "states": list(states)}


def each(size: int, *lines: str) -> list[str]:
    """`{n}` is a line's number, and `{w}` a word of its own."""
    return [line.format(n=f"c{n}", w=word_for(n)) for n in range(size) for line in lines]


def sent(*lines: str) -> Run:
    """These lines come in answer to a form."""
    return run(state(), state(*lines, action="click('2')"), at("done"))


@shape
def long_line(size: int) -> Run:
    return sent(f"StaticText 'order {words(10 * size)}'")


@shape
def many_sentences(size: int) -> Run:
    return sent(f"StaticText '{words(3 * size, ' order. ')}'")


@shape
def long_table(size: int) -> Run:
    head = "table ''", "\trow ''", "\t\tcolumnheader 'Order'", "\t\tcolumnheader 'Buyer'"
    return sent(*head, *each(size, "\trow ''", "\t\tcell 'order {n}'", "\t\tcell '{w}'"))


@shape
def many_links(size: int) -> Run:
    return sent(*each(size, "[{n}] link 'Order {w}'"))


@shape
def many_options(size: int) -> Run:
    box = "[3] combobox 'Order'", *each(size, "\t[{n}] option '{w}'")
    return run(state(*box), state(*box, action=f"select_option('3', '{word_for(1)}')"), at("done"))


@shape
def many_sections(size: int) -> Run:
    return sent(*each(size, "heading 'Order {w}'", "paragraph '" + "{w} " * 20 + "'"))


@shape
def named_cell(size: int) -> Run:
    return sent(f"cell '{words(size)} order'", *each(size, "\t[{n}] link '{w}'"))


@shape
def alerts_on_many_fields(size: int) -> Run:
    fields = each(size, "[{n}] textbox '{w}'")
    refused = each(size, "[{n}] textbox '{w}', invalid='true'", "alert 'That {n} is not valid'")
    return run(state(*fields), state(*refused, action="click('2')"), at("done"))


@shape
def many_calls(size: int) -> Run:
    links, calls = each(size, "[{n}] link '{w}'"), "\n".join(each(size // 3, "click('{n}')"))
    return run(*(state(*links, f"StaticText '{word}'", action=calls) for word in "abc"))


@shape
def long_walk(size: int) -> Run:
    return run(*(at(word_for(n)) for n in range(size)))


@shape
def walk_and_back(size: int) -> Run:
    return run(*(at(word_for(n)) for n in (*range(size // 2), *range(size // 2, -1, -1))))


@shape
def walk_with_quotes(size: int) -> Run:
    """Each loop shows what the run later types, so none may be cut."""
    loops = (
        at(*pair) for n in range(size // 2) for pair in (["home"], ["a", f"StaticText '{n + 10}'"])
    )
    typed = " ".join(str(n + 10) for n in range(size // 2))
    return run(*loops, at("home", action=f"send_msg_to_user('{typed}')"))


@shape
def many_fills(size: int) -> Run:
    fills = ((f"[3] textbox 'Note' value='{w}'", f"fill('3', '{w}')") for w in words(size).split())
    return run(*(state(field, action=action) for field, action in fills))


@shape
def fills_that_leave_no_trace(size: int) -> Run:
    return run(*(state("[3] textbox 'Note'", action=a) for a in each(size, "fill('3', '{w}')")))


@shape
def one_screen_in_many_states(size: int) -> Run:
    return run(*(state(line) for line in each(size, "[3] button 'Order {w}'")))


@shape
def many_hosts(size: int) -> Run:
    return run(*(state(url=url) for url in each(size, "https://{w}.example/list")))


@shape
def many_values_in_the_goal(size: int) -> Run:
    goal = f"Open {', '.join(each(size, 'Order-{n} and “{w}”'))}"
    return run(state("[3] textbox 'Note'"), at("a", action="fill('3', 'Order-c1')"), goal=goal)


@shape
def many_clauses_in_the_goal(size: int) -> Run:
    return run(state(), at("next"), goal="next, " * size)


def wandering(seed: int, size: int) -> Run:
    """A random run, with a seed's own taste in actions and its own rate of new pages."""
    chance = random.Random(seed)
    actions = "click('1')", "click('2')", "fill('3', '{}')", "go_back()", "noop()", "click('9')"
    taste, novelty, states = [chance.random() ** 3 for _ in actions], chance.random(), []
    name = value = "home"
    for number in range(size):
        (action,) = chance.choices(actions, taste)
        word = word_for(number if chance.random() < novelty else number % 3)
        name, value = (name, word) if "fill" in action or "2" in action else (word, value)
        alert = [f"alert '{word} is not valid'"] * ("2" in action and chance.random() < taste[0])
        error = "TimeoutError: element is not visible" * (chance.random() < 0.1)
        field = f"[3] textbox 'Note' value='{value}'"
        states.append(at(name, field, *alert, action=action.format(word), action_error=error))
    return run(*states)
