#!/bin/sh
# A llama.cpp server and SmolLM2, for the tests that need a real chat model. Needs micromamba.
set -eu
prefix="$PWD/.tools/llama"
[ -e "$prefix/installed" ] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    'llama.cpp=*=cpu*'
"${PYTHON:-python3}" -m venv "$prefix/converter"
"$prefix/converter/bin/pip" install --quiet --no-compile 'gguf==0.19.*' huggingface-hub
"$prefix/converter/bin/python" .ci/parts/llama_model.py "$prefix/model"
rm -rf "$prefix/converter"
touch "$prefix/installed"
