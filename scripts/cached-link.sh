#!/bin/sh
# Usage: scripts/cached-link.sh OUTPUT 'FILE...' COMPILER COMMAND...
#
# Runs a link, or takes its output and its messages from the cache. The key is the command, the
# tools' versions, and the contents of each FILE and of each argument that is a file.
set -eu
output=$1 files=$2 compiler=$3
shift 3
[ -z "${CCACHE_DISABLE:-}" ] || exec "$@"
links=$("$(dirname "$0")/cache-dir.sh")/links
kept_links=150

for argument; do
	[ "$argument" = "$output" ] || [ ! -f "$argument" ] || files="$files $argument"
done
# shellcheck disable=SC2086 # one word for each file
inputs=$(echo "$@" && "$compiler" --version && "$("$compiler" -print-prog-name=ld)" --version &&
	sha256sum $files)
entry=$links/$(echo "$inputs" | sha256sum | cut -c1-32)

if cp "$entry/output" "$output" 2>/dev/null && cat "$entry/messages" >&2; then
	touch -c "$entry"
	exit
fi

mkdir -p "$links"
work=$(mktemp -d "$entry.XXXXXX")
trap 'rm -rf "$work"' EXIT
status=0
"$@" 2>"$work/messages" || status=$?
cat "$work/messages" >&2
[ $status = 0 ] || exit $status
cp "$output" "$work/output"
mv -T "$work" "$entry" 2>/dev/null || true # another checkout may have been quicker
# shellcheck disable=SC2012 # the names are hexadecimal
(cd "$links" && ls -t | sed "1,${kept_links}d" | xargs rm -rf)
