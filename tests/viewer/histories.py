"""Made-up runs for the viewer and the runbook to show."""

from string import ascii_lowercase

from tests.retrieval.sites import button, click, field, fill, link, node, page, run, table, text

SITE = "tracker.example"

# Text that would do something if it were taken for HTML, a template, Markdown or a path.
HOSTILE = [
    "<script>window.escaped=1</script><img src=/bait onerror=window.escaped=1>",
    "\"'></title></svg></pre><a href=javascript:window.escaped=1>bait</a> {{ 7*191 }}",
    "[bait](/bait) ![bait](/bait) [bait]: /bait `` ``` ](/bait) | # \\",
    "https://bait.example www.bait.example me@bait.example <https://bait.example> bait.com",
    "../../bait/%2e%2e?a=1&b=2#c \x1b[2J \u202e",
]

HOME = page("/", "Home - Tracker", link("New issue"), button("Export"))


def form(subject="", *more):
    controls = field("Subject", subject, required=True), button("Create")
    return page("/issues/new", "New issue - Tracker", *more, *controls)


def issue(number, subject):
    return page(f"/issues/{number}", f"Bug #{number}: {subject} - Tracker", text(subject))


def report(run_id, subject, number=1, **labels):
    return run(
        run_id,
        HOME | {"thought": "The form must be behind that link."},
        (click("New issue"), form()),
        (fill("Subject", subject), form(subject)),
        (click("Create"), issue(number, subject)),
        goal=f'Report a bug called "{subject}"',
        **labels,
    )


def refused(run_id, **labels):
    alert = node("alert", "", "", text("Subject cannot be blank"))
    steps = (click("New issue"), form()), (click("Create"), form("", alert))
    return run(run_id, HOME, *steps, goal="Report nothing", **labels)


def tracker():
    return [
        report("cart", "Cart is empty", 1, outcome="success"),
        report("logo", "Logo is blurred", 2, outcome="success"),
        report("menu", "Menu flickers", 3, outcome="failure"),
        refused("blank", outcome="failure"),
    ]


def hostile(words):
    """A run with the words in every place that a page or an agent controls."""

    def state(path, *more):
        content = button(words), field(words, words), text(words), table([words], [words]), *more
        return page(f"/{path}/{words}", f"{path} {words}", *content) | {"thought": words}

    scripted = state("two") | {"url": f"javascript:window.escaped=1//{words}"}
    dialog = node("dialog", words, "", link(words))
    name = "".join(filter(str.isprintable, words))
    return run(
        name,
        state("one"),
        (click(words), state("one"), words),
        (fill(words, words), state("one", dialog)),
        (click(words), scripted),
        (words, scripted),
        goal=words,
        site=name,
        tags=[name],
    )


def wide_site(screens):
    """Runs that each walk from the home page down to one screen of a tree."""

    def state(number):
        children = (link(f"Room {n}") for n in range(4 * number + 1, 4 * number + 5))
        name = "".join(ascii_lowercase[digit] for digit in divmod(number, 26))
        form = (field(f"{label} {name}") for label in ("Size", "Floor", "Keeper"))
        return page(f"/room{name}", f"Hall {name} - Tracker", *form, *children)

    for leaf in range(screens // 4, screens):
        path = [leaf]
        while path[0]:
            path.insert(0, (path[0] - 1) // 4)
        yield run(f"walk-{leaf}", state(0), *((click(f"Room {n}"), state(n)) for n in path[1:]))
