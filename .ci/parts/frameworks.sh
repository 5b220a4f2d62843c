#!/bin/sh
# BrowserGym and browser-use, each installed with sitelore in a Python of its own, for the tests of
# their recorders. That they install together is part of the check.
set -eu
[ -n "${UV:-}" ] || make --silent .tools/bin/uv
# Without the project's settings, which would compile thousands of modules that no test imports.
uv="${UV:-.tools/bin/uv} --quiet --no-config"
for framework in browsergym:browsergym-core==0.14.3 browser-use:browser-use==0.13.14; do
    prefix=".tools/${framework%%:*}"
    [ -x "$prefix/bin/python" ] || $uv venv --python "${PYTHON:-python3}" "$prefix"
    $uv pip install --python "$prefix" "${framework#*:}" --editable .
done
