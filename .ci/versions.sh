#!/bin/sh
# Tests sitelore with other versions than the lock's. Needs micromamba, for the newest Python.
set -eu
uv="${UV:-uv} --quiet --no-config"
envs="${ENVS:-$PWD/.tools/versions}"
newest=3.14
# These meet the libraries whose interfaces differ within our bounds.
tests="tests/models/test_chat.py tests/models/test_servers.py tests/embeddings
    tests/bench/test_download.py tests/bench/test_truncation.py tests/library/test_memory.py"
servers="tests/server/test_remote_memory.py"

install() { # NAME PYTHON [ARGUMENTS OF uv pip install]
    prefix="$envs/$1"
    $uv venv --clear --python "$2" "$prefix"
    shift 2
    $uv pip install --python "$prefix" --editable . "$@"
    $uv pip install --python "$prefix" pytest pytest-xdist hypothesis trustme
}

check() { # NAME TESTS...
    pytest="$envs/$1/bin/pytest"
    shift
    "$pytest" -q -p no:cacheprovider "$@"
}

beside_others() {
    for neighbour in agentlab==0.4.2 browsergym==0.14.3 browser-use==0.12.9 browser-use==0.13.14 \
        'transformers>=5.27' 'sentence-transformers>=6'; do
        echo "$neighbour" | $uv pip compile pyproject.toml --extra record --python-version 3.12 \
            /dev/stdin > /dev/null
    done
    # What browser-use 0.12 pins, which leaves sitelore without its servers.
    install light "${PYTHON:-python3}" mcp==1.26.0 openai==2.16.0
    "$envs/light/bin/sitelore" mcp 2>&1 < /dev/null | grep 'need mcp 2'
    check light tests/models/test_chat.py
}

with_lowest_versions() {
    install lowest "${PYTHON:-python3}" --resolution lowest-direct 'mcp>=2.1.1'
    check lowest $tests $servers
}

with_newest_python() {
    [ -x "$envs/python$newest/bin/python" ] || micromamba create --yes --quiet \
        --prefix "$envs/python$newest" --override-channels --channel conda-forge "python=$newest"
    install newest "$envs/python$newest/bin/python" 'opensearch-py'
    check newest $tests $servers tests/contract/test_cluster_access.py
}

mkdir -p "$envs"
started=
for trial in beside_others with_lowest_versions with_newest_python; do
    $trial > "$envs/$trial.log" 2>&1 &
    started="$started $trial:$!"
done
status=0
for trial in $started; do
    wait "${trial#*:}" && verdict=passed || { verdict=failed; status=1; }
    cat "$envs/${trial%:*}.log"
    echo "${trial%:*}: $verdict"
done
exit $status
