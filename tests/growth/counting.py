"""Work, as the lines that each of sitelore's functions runs.

A count for each function shows a quadratic loop at sizes where a clock would not.
"""

import sys
import threading
from collections import Counter
from functools import cache, partial

import sitelore
from sitelore.cache import Recent


def lines_run(work):
    _empty_the_caches()
    counts = {}

    def on_line(count, frame, event, argument):
        count[0] += 1

    def on_call(frame, event, argument):
        code = frame.f_code
        is_ours = code.co_filename.startswith(sitelore.__path__[0])
        return partial(on_line, counts.setdefault(code, [0])) if is_ours else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    threading.settrace(on_call)
    try:
        work()
    finally:
        sys.settrace(earlier)
        threading.settrace(earlier)
    return Counter({code: count for code, (count,) in counts.items()})


def _empty_the_caches():
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("sitelore.") else ():
            if isinstance(value, type(cache(len))):
                value.cache_clear()
            elif isinstance(value, Recent):
                value.clear()


def assert_linear(small, large, allowance):
    """For four times the input. The allowance is for functions that had little to do before."""
    faster = [
        f"{code.co_filename}:{code.co_firstlineno} {code.co_name}: {small[code]} to {count}"
        for code, count in large.most_common()
        if count > 7 * small[code] + allowance
    ]
    assert not faster, "\n".join(faster)
