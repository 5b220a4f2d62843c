"""Calls to Playwright MCP on a helpdesk, each with the result that the server would give."""

ORIGIN = "https://desk.example"
PASSWORD = "hunter2-Zq81x"


def result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def page(path, title, *nodes, origin=ORIGIN):
    tree = "\n".join(["- main [ref=e1]:", f'  - heading "{title}" [level=1] [ref=e2]'])
    tree += "".join(f"\n  - {node}" for node in nodes)
    about = f"### Page\n- Page URL: {origin}{path}\n- Page Title: {title}"
    return result(f"{about}\n### Snapshot\n```yaml\n{tree}\n```")


def tickets(*subjects):
    links = (f'link "{subject}" [ref=e2{n}]' for n, subject in enumerate(subjects))
    return page("/tickets", "Tickets", 'link "New ticket" [ref=e3]', *links)


def form(*more):
    fields = 'textbox "Subject" [ref=e4]', 'button "Create" [ref=e5]'
    return page("/tickets/new", "New ticket", *more, *fields)


def go(path, shown, origin=ORIGIN):
    return "browser_navigate", {"url": origin + path}, shown


def click(ref, shown):
    return "browser_click", {"target": ref}, shown


def type_in(ref, text):
    return "browser_type", {"target": ref, "text": text}, result("### Ran Playwright code")


def look(shown, **arguments):
    return "browser_snapshot", arguments, shown


def goal(subject):
    return f'Create the ticket "{subject}".'


def creation(subject, hasty=False):
    """If `hasty`, it first sends the empty form."""
    return [
        go("/tickets", tickets()),
        click("e3", form()),
        *[click("e5", form("alert [ref=e6]: Subject cannot be blank"))] * hasty,
        type_in("e4", subject),
        click("e5", tickets(subject)),
    ]


SIGN_IN = [
    go("/login", page("/login", "Sign in", 'textbox "Password" [ref=e3]', 'button "Go" [ref=e4]')),
    type_in("e3", PASSWORD),
    click("e4", page("/home", "Home")),
]
CLOSE = "browser_close", {}, result("### Result\nNo open tabs.")
