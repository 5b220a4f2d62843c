#!/bin/sh
# Debian's Chromium, for the tests of the viewer and the recorder.
set -eu
command -v chromium > /dev/null && exit 0
[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
$as_root apt-get update -qq
$as_root apt-get install -y -qq chromium fonts-liberation > /dev/null
