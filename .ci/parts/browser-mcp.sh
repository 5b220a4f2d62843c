#!/bin/sh
# Playwright MCP and Chrome DevTools MCP, for the tests of `sitelore proxy`. They use the Chromium
# of chromium.sh, and tests/proxy/servers.py turns their telemetry and update checks off.
set -eu

playwright=0.0.86
devtools=1.13.0
folder=.tools/browser-mcp

has() { grep -qs "\"version\": \"$2\"" "$folder/node_modules/$1/package.json"; }
has @playwright/mcp $playwright && has chrome-devtools-mcp $devtools && exit 0

if ! command -v npm >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends npm
fi
npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund \
    --no-update-notifier --loglevel error "@playwright/mcp@$playwright" "chrome-devtools-mcp@$devtools"
