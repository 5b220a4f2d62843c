from concurrent.futures import ThreadPoolExecutor

import pytest

from sitelore.models.text import terms
from tests.commands import sitelore
from tests.retrieval.sites import page, run, text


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
