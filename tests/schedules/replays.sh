#!/bin/sh
# replays.sh PROGRAM: a seed gives the same schedule in a new process as it did after other runs.
set -eu
in_one_process=$("$1" -d all 1 100 | sed '$d')
one_by_one=$(for seed in $(seq 100); do "$1" -d all "$seed" | sed '$d'; done)
[ "$(echo "$in_one_process" | wc -l)" -eq 100 ]
[ "$in_one_process" = "$one_by_one" ]
