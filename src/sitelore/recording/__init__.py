"""Records live runs into a memory, and brings its advice to them.

None of Playwright, BrowserGym and browser-use is imported until it is used.
"""

from sitelore.recording.frameworks import advice_hook, record_agent, record_env
from sitelore.recording.pages import record

__all__ = ["advice_hook", "record", "record_agent", "record_env"]
