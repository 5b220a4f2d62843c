#!/bin/sh
# OpenSearch, with its Java, and SeaweedFS as an S3 server, for the tests of the cluster store.
# Needs micromamba.
set -eu
prefix="$PWD/.tools/opensearch"
[ -e "$prefix/installed" ] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    opensearch=3.5 seaweedfs
# The package leaves this folder out, and no node starts without it.
mkdir -p "$prefix/libexec/opensearch/plugins"
touch "$prefix/installed"
