#!/bin/sh
# conda-forge's Gitea, for the loop in examples/ and its test. Needs micromamba.
set -eu
prefix="$PWD/.tools/gitea"
[ -x "$prefix/bin/gitea" ] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    gitea=1.25.5
