#!/usr/bin/env bash
# Runs the commands on a file's "// RUN:" lines, with %s standing for the file, as LLVM's lit does.
set -euo pipefail
# shellcheck disable=SC2016
commands=$(grep '^// RUN: ' "$1" | sed 's|^// RUN: ||')
bash -xeo pipefail -c "${commands//%s/\"\$1\"}" run "$1"
