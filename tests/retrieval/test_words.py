from hypothesis import given
from hypothesis import strategies as st

from sitelore.models.text import ANALYZER, spaced, terms


@given(st.text() | st.text("aé-_’ 1.ing退"))
def test_ranking_reads_words_as_the_index_does(text):
    assert terms(text) == ANALYZER.analyze(spaced(text))
