from concurrent.futures import ThreadPoolExecutor

import pytest

from sitelore.models.text import terms
from sitelore.search.matching import Matcher, new_pairs
from sitelore.search.question import read_question
from tests.commands import sitelore
from tests.retrieval.sites import button, page, run, text


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("cafe", "Cafés"),
        ("izin", "İzin"),
        ("ışık", "Işık"),
        ("başvuru", "başvurusu"),
        ("заказ", "заказов"),
        ("оплату", "Оплата"),
        ("саженец", "Саженцы"),
        ("списка", "Список"),
        ("зеленая", "Зелёная"),
        ("فاتورة", "الفاتورة"),
        ("بطاقة", "بالبطاقة"),
        ("كتاب", "كِتَاب"),
        ("اعدادات", "إعدادات"),
        ("退款", "申请退款"),
    ],
)
def test_a_word_finds_its_other_forms(memory, asked, written):
    memory.insert(run("wanted", page("/a", "One", text(f"«{written}»"))))
    memory.insert(run("other", page("/b", "Two", text("Доставка teslimat توصيل"))))
    hits = sitelore("search", asked).out
    assert "wanted:0" in hits
    assert "other:0" not in hits


def test_threads_can_analyse_new_words_at_once():
    texts = [" ".join(f"orders{n}x{m} заказов" for m in range(300)) for n in range(16)]
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(terms, texts))
    assert [words[:2] for words in found] == [[f"orders{n}x0", "заказ"] for n in range(16)]


def test_an_everyday_word_finds_the_interfaces_own(memory):
    memory.insert(run("a", page("/cart", "Shopping Cart", button("Update"), button("Checkout"))))
    memory.insert(run("b", page("/help", "Help", text("A button does nothing? Write to us."))))

    pack = memory.query("Which buttons does my basket have?")

    assert pack.items[0].text.startswith("## Screen: Shopping Cart")


def test_a_phrase_does_not_run_from_one_text_into_the_next():
    question = read_question("Where is the due date?")
    matcher = Matcher(question, dict.fromkeys(question.sought, 1.0))

    matches = matcher.match(["Payment due", "Date of birth", "Due dates", ""])

    assert matches.phrases.tolist() == [0, 0, 1, 0]
    assert matches.terms([0]) == {"due"}


def test_texts_that_differ_only_in_numbers_add_nothing():
    new, distinct = new_pairs(["Orders 3 open", "Orders 14 open", "Orders open today"])

    assert (new.tolist(), distinct.tolist()) == ([2, 0, 1], [2, 2, 3])
