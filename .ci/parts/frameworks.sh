#!/bin/sh
# BrowserGym and browser-use, each installed with sitelore in a Python of its own, for the tests of
# their recorders. That they install together is part of the check.
set -eu
make --silent .tools/bin/uv
for framework in browsergym:browsergym-core==0.14.3 browser-use:browser-use==0.13.14; do
    prefix=".tools/${framework%%:*}"
    [ -x "$prefix/bin/python" ] || .tools/bin/uv venv --quiet "$prefix"
    .tools/bin/uv pip install --quiet --python "$prefix" "${framework#*:}" --editable .
done
