#!/bin/sh
# Prometheus's own checker accepts the metrics, whatever the names.
# shellcheck source=tests/admin/common.sh
. "$(dirname "$0")/common.sh"
need promtool
for target in "$AWKWARD" "$SERVICE"; do
    launch "$target"
    "$CREWCTL" metrics "$pid" >out
    has out 'crew_threads{pool='
    promtool check metrics <out
    if sed '/^#/d; s/ [^ ]*$//' out | sort | uniq -d | grep .; then fail "those repeat"; fi
    land
done
