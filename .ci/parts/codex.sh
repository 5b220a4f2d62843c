#!/bin/sh
# The Codex CLI, which the tests of the coding agents drive against a scripted model.
set -eu

version=0.177.3
folder=.tools/codex

if [ "$("$folder/node_modules/.bin/codex" --version 2>/dev/null)" != "codex-cli $version" ]; then
    if ! command -v npm >/dev/null; then
        apt-get update -qq
        apt-get install -y -qq --no-install-recommends npm
    fi
    npm install --prefix "$folder" --no-audit --no-fund --loglevel error "@openai/codex@$version"
fi
