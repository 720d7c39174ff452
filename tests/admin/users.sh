#!/bin/sh
# Root finds another user's process, and a third user is told why it cannot.
# shellcheck source=tests/admin/common.sh
. "$(dirname "$0")/common.sh"
need setpriv
owner=$((2000000000 + $$))
setpriv --reuid $owner true || { echo "Skipped: acting as another user takes root" && exit 77; }

# The build folder may be closed to them.
cp "$CREWCTL" crewctl
cp "$AWKWARD" awkward
chmod 755 . crewctl awkward
install -d -o $owner -m 700 runtime
launch env XDG_RUNTIME_DIR="$scratch/runtime" setpriv --reuid $owner ./awkward

exits 0 ./crewctl list
grep -q "^$pid  *awkward" out || fail "$(cat out)"
exits 0 setpriv --reuid $owner ./crewctl show "$pid"
exits 4 setpriv --reuid $((owner + 1)) ./crewctl show "$pid"
has err 'belongs to another user'
land
