"""Made-up sites, each read as its user would: which pages are one screen, and what it is called."""

import random
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from sitelore.atlas.apps import Signs, sites_by_app, sort_app
from sitelore.atlas.facts import Fingerprint, Place
from sitelore.atlas.samples import Sample, grouped

MENU = "Home, Users, Groups, Roles, Teams, Tokens, Reports, Help, Sign out"
OWNERS = ["ada", "brian", "clara", "dmitri", "edith", "farid", "greta"]
THINGS = ["Kettle", "Lamp", "Mirror", "Rug", "Stool", "Teapot", "Vase"]


def page(path, title, fields="", buttons="", *, site="a.test", route="", runs=1, **more):
    parts = {"fields": fields, "buttons": buttons, "frame": MENU} | more
    has_text = parts.pop("has_text", True)
    names = {part: text.split(", ") for part, text in parts.items()}
    return Sample(site, Place(path, route, title), Fingerprint.of(**names, has_text=has_text), runs)


def without_landmarks(sample):
    names = sample.fingerprint
    moved = replace(names, fields=("Find", *names.fields), buttons=names.frame + names.buttons)
    return replace(sample, fingerprint=replace(moved, frame=()))


@pytest.fixture(params=[lambda sample: sample, without_landmarks], ids=["frame", "no landmarks"])
def grammar(request):
    return request.param


def find_apps(samples):
    sites = grouped(samples, lambda sample: sample.site)
    signs = {site: Signs.of(found) for site, found in sites.items()}
    apps = []
    for names in sites_by_app(signs):
        own = signs[names[0]]
        sorter = sort_app([sites[name] for name in names], own.name)
        apps.append(SimpleNamespace(sites=names, signs=own, sorter=sorter, kinds=sorter.piles))
    return apps


def sort(screens, grammar=lambda sample: sample):
    """Checks that each list of pages is one listed kind, and gives the kinds by the lists' keys."""
    keys = {grammar(sample): key for key, samples in screens.items() for sample in samples}
    kinds = [kind for app in find_apps(keys) for kind in app.kinds if kind.is_listed]
    found = [sorted({keys[sample] for sample in kind.samples}) for kind in kinds]
    assert sorted(found) == [[key] for key in sorted(screens)]
    assert sum(len(kind.samples) for kind in kinds) == len(keys)
    return {key: kind for (key,), kind in zip(found, kinds, strict=True)}


def project(owner, rest, title, *controls, site="a.test"):
    path = f"/{owner}/{owner}-tools{rest}"
    return page(path, f"{title} · {owner}/{owner}-tools · Forge", *controls, site=site)


def forge(site="a.test"):
    def each(*args):
        return [project(owner, *args, site=site) for owner in OWNERS]

    files = [("main", "README.md"), ("dev", "setup.py"), ("main", "src/util/text.py")]
    return {
        "issues": each("/-/issues", "Issues", "Filter, Sort", "Open, Closed, Import"),
        "merges": each("/-/merges", "Merges", "Filter, Sort", "Open, Closed, Merged"),
        "issue": [
            project(owner, "/-/issues/*", f"{thing} fails (#*) · Issues", "Note", "Close, Lock")
            for owner, thing in zip(OWNERS, THINGS, strict=True)
        ][: 7 * (site == "a.test")],
        "tags": each("/-/tags", "Tags", "Tag name", "New tag")[:2],
        "file": [
            project(owner, f"/-/blob/{branch}/{name}", f"{name} · {branch}", "", "Raw, Blame, Copy")
            for owner in OWNERS[: 2 * (site == "a.test")]
            for branch, name in files
        ],
        "search": [
            page("/search", f"{thing} · Search · Forge", "Words, Scope", "Go", site=site)
            for thing in THINGS
        ],
        "my issues": [page("/dashboard/issues", "Issues · Mine · Forge", "Due", "Feed", site=site)],
    }


def test_a_kind_of_page_is_one_screen_in_every_project(grammar):
    kinds = sort(forge(), grammar)
    assert {key: (kind.name, kind.address) for key, kind in kinds.items()} == {
        "issues": ("Issues", "/*/*/-/issues"),
        "issue": ("Issues (one of them)", "/*/*/-/issues/*"),
        "my issues": ("Issues (dashboard)", "/dashboard/issues"),
        "merges": ("Merges", "/*/*/-/merges"),
        "tags": ("Tags", "/*/*/-/tags"),
        "file": ("Blob", "/*/*/-/blob/*/*"),
        "search": ("Search", "/search"),
    }


def test_a_deep_page_is_one_screen_though_its_records_add_buttons(grammar):
    editors = [
        page(f"/-/ide/{owner}/edit/main/-", "IDE · Forge", "", f"Commit, Upload, Undo, {files}")
        for owner, files in [("ada", "Readme, Setup, Tox"), ("edith", "Index, Style, Logo")]
    ]
    sort(forge() | {"editor": editors}, grammar)


def test_a_list_is_one_screen_whichever_entry_heads_its_title():
    feeds = [
        page("/top", "Forum", "", "Hot, Featured"),
        page("/top", "Rain again | Forum", "", "Hot, Subscribed"),
        page("/top", "Lost cat | Forum", "", "Hot, Retract, Delete"),
    ]
    sort(forge() | {"feed": feeds})


def test_the_busiest_namesake_has_the_plain_name_and_none_has_the_applications():
    screens = forge()
    screens["my issues"] = [replace(screens["my issues"][0], runs=50)]
    screens["home"] = [page("/", "Forge", headings="Forge")]
    names = {key: kind.name for key, kind in sort(screens).items()}
    assert (names["my issues"], names["issue"]) == ("Issues", "Issues (one of them)")
    assert names["home"] == "Home"


def test_the_order_of_the_samples_does_not_matter():
    samples = [s for site in ("a.test", "b.test") for some in forge(site).values() for s in some]

    def outcome(seed):
        apps = find_apps(random.Random(seed).sample(samples, len(samples)))
        return [(a.sites, [(k.name, k.address, k.samples) for k in a.kinds]) for a in apps]

    assert all(outcome(seed) == outcome(0) for seed in range(1, 6))


def test_records_may_have_controls_and_tables_of_their_own(grammar):
    fields = "Name, Price, Weight, Stock"
    screens = {
        "editor": [
            page("/product/edit/*", f"{t} / Products / Shop", f"{fields}, {t} size", "Save")
            for t in THINGS
        ],
        "product": [
            page(f"/a-very-fine-old-{t.lower()}.html", f"{t} / Shop", "Amount", "Buy, Wish, Share")
            for t in THINGS
        ],
        "article": [
            page(f"/wiki/{t}", f"{t} / Shop", columns=f"{t} type, {t} age, {t} use") for t in THINGS
        ],
        "new article": [page("/wiki/new", "New article / Shop", "Title, Text, Parent", "Publish")],
        "contact": [page("/contact", "Contact / Shop", "Email, Phone, Message", "Send")],
    }
    kinds = sort(screens, grammar)
    assert kinds["editor"].name == "Products"
    assert (kinds["product"].name, kinds["product"].address) == (
        "Pages like “Rug” and “Lamp”",
        "/*",
    )


@pytest.mark.parametrize("title", ["{} report - Shop", "Reports - {} - Shop"])
def test_two_reports_with_one_form_are_two_screens(grammar, title):
    form = "From, To, Period, Status", "Show, Export"
    screens = {
        name: [
            page(f"/reports/{name.lower()}{rest}", title.format(name), *form)
            for rest in ("", "/filter/*")
        ]
        for name in ("Tax", "Shipping")
    }
    sort(screens | forge(), grammar)


def test_lists_that_share_a_toolbar_are_not_records(grammar):
    toolbar = "New, Filter, Actions, Personalize, Next, Previous"
    screens = {
        t: [page(f"/{t.lower()}_list.do", f"{t}s | Desk", "", toolbar, columns=f"Number, {t} name")]
        for t in THINGS
    }
    sort(screens, grammar)


@pytest.mark.parametrize("title", ["{} - Desk", "Desk"])
def test_pages_that_the_menu_names_are_not_records_though_they_look_the_same(grammar, title):
    screens = {
        name: [page(f"/{name.lower()}", title.format(name), "Filter", "Add, Export, Next")]
        for name in ("Users", "Groups", "Roles", "Teams", "Tokens")
    }
    screens["profile"] = [page("/me", title.format("Profile"), "Name, Email, Phone")]
    screens["password"] = [page("/password", title.format("Password"), "Old, New, Again")]
    sort(screens, grammar)


@pytest.mark.parametrize("buttons", [("Pay", "Ship"), ("Save, Cancel", "Save, Cancel")])
def test_two_forms_at_one_place_are_two_screens(grammar, buttons):
    screens = {
        "card": [page("/order", "Order", "Card, Expiry, Holder", buttons[0])],
        "address": [
            page("/order", "Order", "Street, City, Country", buttons[1]),
            page("/order", "Order", "Street, City, Country, State", buttons[1]),
        ],
    }
    kinds = sort(screens, grammar)
    assert kinds["card"].name != kinds["address"].name


def test_a_form_that_grows_with_a_choice_is_one_screen(grammar):
    extras = "Make, Model, Serial", "Vendor, Version, Licence"
    form = [page("/new", "New", f"Title, Owner, Type, {extra}", "Save") for extra in extras]
    sort({"form": form}, grammar)


def test_two_routes_are_two_screens():
    routes = "route=account/login", "route=account/register"
    screens = {r: [page("/index.php", "Shop", "Email, Password", "Go", route=r)] for r in routes}
    assert sort(screens)[routes[0]].address == "/index.php?route=account/login"


VIEWS = {
    "Клиенты": ("Фильтр, Город", "Добавить, Выгрузить"),
    "Клиент": ("Название, ИНН, Телефон, Адрес", "Сохранить, Отмена"),
    "Товар": ("Название, Артикул, Цена, Остаток", "Сохранить, Отмена"),
    "Отчёт": ("Начало, Конец, Склад", "Построить, Выгрузить"),
    "Пароль": ("Старый, Новый, Повтор", "Сохранить, Отмена"),
}


@pytest.mark.parametrize("title", ["Склад", "{} — Склад", "Склад: {}", "/", ""])
def test_an_application_with_one_address(grammar, title):
    frame = "Главная, Клиенты, Товары, Отчёты, Выход"
    screens = {
        name: [
            page("/", title.format(name), fields, buttons + more, frame=frame, headings=name)
            for more in ("", ", Печать")
        ]
        for name, (fields, buttons) in VIEWS.items()
    }
    assert all(kind.name == name for name, kind in sort(screens, grammar).items())


def test_an_application_with_one_title(grammar):
    screens = {
        name: [page(f"/{folder}/{owner}", "Склад", *VIEWS[name]) for owner in OWNERS]
        for name, folder in [("Клиент", "clients"), ("Товар", "goods")]
    }
    screens["Клиенты"] = [page("/clients", "Склад", *VIEWS["Клиенты"])]
    screens["Отчёт"] = [page("/goods/report", "Склад", *VIEWS["Отчёт"])]
    screens["Пароль"] = [page("/password", "Склад", *VIEWS["Пароль"])]
    assert sort(screens, grammar)["Клиент"].address == "/clients/*"


def test_a_russian_site(grammar):
    towns = ["Тверь", "Омск", "Нижний Новгород"]
    screens = {
        "article": [page(f"/wiki/{t.replace(' ', '_')}", f"{t} — Атлас") for t in towns],
        "news": [
            page(f"/novosti/v-gorode-otkryli-novyj-{slug}", f"Открыли {word} — Атлас", "Отзыв")
            for slug, word in [("most", "мост"), ("park", "парк")]
        ],
        "search": [page("/poisk", f"Поиск: {t} — Атлас", "Запрос, Раздел", "Найти") for t in towns],
        "login": [page("/vhod", "Вход — Атлас", "Почта, Пароль", "Войти")],
    }
    assert sort(screens, grammar)["search"].name == "Поиск"


def test_a_page_caught_half_loaded_folds_into_the_screen_that_was_loading(grammar):
    screens = forge()
    path, last = "/ada/ada-tools/-/merges", screens["tags"][0].place.title
    screens["merges"] += [
        page(path, "", has_text=False),
        page(path, "Forge", has_text=False),
        page(path, last, has_text=False),
        page(path, last, "Filter, Sort", "Open, Closed, Merged"),
    ]
    assert sort(screens, grammar)["merges"].name == "Merges"


@pytest.mark.parametrize(
    "void",
    [
        page("", "", site="unknown site", frame="", has_text=False),
        page("", "about:blank", site="unknown site", frame="", has_text=False),
        page("/never/finished", "Forge", has_text=False),
    ],
)
def test_what_is_no_screen_is_not_listed(void):
    apps = find_apps([void, *(sample for some in forge().values() for sample in some)])
    assert [k.samples for app in apps for k in app.kinds if not k.is_listed] == [[void]]


def test_a_trace_with_titles_and_no_text_has_screens():
    screens = {key: forge()[key] for key in ("issues", "merges", "tags", "my issues")}
    kinds = sort(screens, lambda sample: replace(sample, fingerprint=Fingerprint()))
    assert kinds["merges"].name == "Merges"


def test_hosts_of_one_application_share_their_kinds(grammar):
    ours, theirs = forge(), forge("b.test")
    other = [
        page(path, f"{title} - Blog", fields, site="c.test", frame="Home, Help, Archive, About")
        for path, title, fields in [("/search", "Search", "Words"), ("/post", "Post", "Text")]
    ]
    samples = [grammar(s) for key in ours for s in ours[key] + theirs[key]]
    apps = find_apps(samples + [grammar(sample) for sample in other])
    assert [(a.signs.name, a.sites, len(a.kinds)) for a in apps] == [
        ("Forge", ("a.test", "b.test"), len(ours)),
        ("Blog", ("c.test",), 2),
    ]


@pytest.mark.parametrize("site", ["a.test", "new.test"])
def test_a_live_page_is_located(grammar, site):
    (app,) = find_apps(grammar(sample) for some in forge().values() for sample in some)

    def address(*args):
        live = grammar(project("zoe", *args, site=site))
        assert app.signs.fit(live)
        kind = app.sorter.locate(live)
        return kind and kind.address

    assert address("/-/merges", "Merges", "Filter, Sort", "Open, Closed") == "/*/*/-/merges"
    assert address("/-/issues/*", "Slow (#*) · Issues", "Note", "Close, Lock") == "/*/*/-/issues/*"
    assert address("/-/blob/v/a/b/c/d.py", "d.py", "", "Raw, Blame, Copy") == "/*/*/-/blob/*/*"
    assert address("/-/hooks", "Hooks", "Address, Secret", "Add") is None


def test_a_page_of_another_application_is_not_located():
    (app,) = find_apps(sample for some in forge().values() for sample in some)
    stranger = page("/search", "Search - Blog", "Words, Scope", "Go", site="c.test", frame="Home")
    assert not app.signs.fit(stranger)


def test_a_fingerprint_has_no_numbers_and_no_prose():
    names = Fingerprint.of(buttons=["Cart (3)", "Cart (12)", "7"], links=["Help", "word " * 9])
    assert names == Fingerprint(buttons=("Cart",), links=("Help",))


def test_no_samples_give_no_applications():
    assert find_apps([]) == []
