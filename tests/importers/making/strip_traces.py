"""Takes the stack traces, which name this machine's folders, out of Playwright traces.

Usage: python strip_traces.py TRACE...
"""

import json
import sys
import zipfile


def without_stacks(line):
    return json.dumps(json.loads(line, object_hook=lambda o: {k: o[k] for k in o if k != "stack"}))


for path in sys.argv[1:]:
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            if name.endswith(".trace"):
                archive.writestr(name, "\n".join(map(without_stacks, content.splitlines())))
            elif not name.endswith(".stacks"):
                archive.writestr(name, content)
