#!/bin/sh
# count.sh PROGRAM: checks examples/count on awkward trees.
count=$1
# shellcheck source=tests/examples/common.sh
. "$(dirname "$0")/common.sh"

# Root reads any file, unless it gives up the capabilities that let it.
unprivileged() {
    if [ "$(id -u)" = 0 ]; then
        setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search "$@"
    else
        "$@"
    fi
}

echo "Totals equal those of wc; links and special files are skipped"
tree='a tree'
mkdir -p "$tree/empty" "$tree/sub"
awk 'BEGIN { for (i = 0; i < 100000; i++) print "word", i }' >"$tree/sub/many buffers"
printf 'odd\tname \r\n' >"$tree/$(printf 'new\nline')"
: >"$tree/nothing"
ln -s .. "$tree/sub/loop"
ln -s 'sub/many buffers' "$tree/link"
ln -s nowhere "$tree/dangling"
mkfifo "$tree/fifo"
totals=$(find "$tree" -type f -exec cat {} + | wc |
    awk '{ print $1 " lines, " $2 " words, " $3 " bytes in 3 files" }')
ln -s "$tree" named-link
for name in "$tree" "$tree/" named-link; do
    exits 0 "$count" "$name"
    has out "$totals"
    [ ! -s err ] || fail "progress was shown without a terminal"
done

echo "A tree deeper than PATH_MAX"
levels=$(awk 'BEGIN { for (i = 0; i < 20; i++) printf "%040d/", i }')
mkdir deep
printf 'no newline' >deep/file
for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do
    mkdir -p "outer/$levels"
    mv deep "outer/$levels"
    mv outer deep
done
exits 0 "$count" deep
has out '0 lines, 2 words, 10 bytes in 1 files'

echo "A tree wider than the limit on open files"
mkdir wide
awk 'BEGIN { for (i = 0; i < 2000; i++) print "wide/" i "/inner" }' >folders
xargs mkdir -p <folders
while read -r folder; do echo x >"$folder/file"; done <folders
exits 0 sh -c 'ulimit -n 1024 && exec "$@"' sh "$count" wide
has out '2000 lines, 2000 words, 4000 bytes in 2000 files'

echo "What cannot be read is named, as text, and the rest is counted"
hostile=$(printf '\033[2J\377')
mkdir "$tree/locked" "$tree/unsearchable"
echo secret | tee "$tree/$hostile" "$tree/locked/file" >"$tree/unsearchable/file"
chmod 0 "$tree/$hostile" "$tree/locked"
chmod 444 "$tree/unsearchable"
exits 1 unprivileged "$count" "$tree"
has out "$totals"
has err 'a tree/\033[2J\377: Permission denied'
has err 'a tree/locked: Permission denied'
has err 'a tree/unsearchable/file: Permission denied'

echo "Bad arguments"
exits 1 "$count" missing
has err 'missing: No such file or directory'
exits 1 "$count" ''
exits 1 "$count" "$tree/nothing"
has err 'Not a directory'
exits 1 "$count" "$tree/fifo"
exits 2 "$count"
has err usage
