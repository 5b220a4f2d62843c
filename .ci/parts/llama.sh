#!/bin/sh
# A llama.cpp server and SmolLM2, for the tests that need a real chat model. Needs micromamba.
set -eu
[ -n "${UV:-}" ] || make --silent .tools/bin/uv
prefix="$PWD/.tools/llama"
[ -e "$prefix/installed" ] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    'llama.cpp=*=cpu*'
"${UV:-.tools/bin/uv}" run --quiet --no-config --no-project --isolated --python "${PYTHON:-python3}" \
    --with 'gguf==0.19.*' --with huggingface-hub .ci/parts/llama_model.py "$prefix/model"
touch "$prefix/installed"
