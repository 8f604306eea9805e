#!/bin/sh
# Usage: scripts/mk/embed.sh FILE
#
# Prints a C header that holds a script or a style sheet for a browser. For flame.js it defines
# FLAME_JS, the text, and FLAME_JS_SHA256, by which a page's security policy allows that text.
# Indentation, and comments that have lines to themselves, are left out.
#
# A script is an ES module. It is joined with those that it imports into one plain script, so a
# name at the top of a module must be unique among them. The only forms that may be used are
# `import { a, b } from "./relative.js";` and `export` before a declaration.
set -eu

joined() {
	awk -v first="$1" '
	function add(path,    folder, line, skipping, body, parts) {
		while (sub(/\/\.\//, "/", path) || sub(/\/[^.\/]+\/\.\.\//, "/", path))
			continue
		if (path in added)
			return
		added[path] = 1
		folder = path
		sub(/[^\/]*$/, "", folder)
		while ((status = getline line <path) > 0) {
			sub(/^[ \t]+/, "", line)
			if (skipping == "" && line ~ /^import /)
				skipping = "import"
			else if (skipping == "" && line ~ /^\/\*/ && line !~ /\*\/./)
				skipping = "comment"
			if (skipping == "import" && split(line, parts, "\"") == 3) {
				add(folder parts[2])
				skipping = ""
			} else if (skipping == "comment" && line ~ /\*\/$/) {
				skipping = ""
			} else if (skipping == "" && line != "" && line !~ /^\/\//) {
				sub(/^export /, "", line)
				body = body line "\n"
			}
		}
		if (status < 0) {
			print "embed: cannot read " path >"/dev/stderr"
			exit 1
		}
		printf "%s", body
	}
	BEGIN { add(first) }'
}

text=$(joined "$1")
case $1 in
*.js) text=$(printf '"use strict";\n{\n%s\n}' "$text") ;;
esac
if printf '%s\n' "$text" | grep -iE '</(script|style)|<!--|]]>' >&2; then
	printf 'embed: in %s, the line above would end its element\n  %s\n' "$1" \
		'write it another way' >&2
	exit 1
fi

macro=$(basename "$1" | tr 'a-z.-' 'A-Z__')
digest=$(printf '%s\n' "$text" | sha256sum | sed 's/ .*//; s/../\\x&/g')
printf '#define %s_SHA256 "%s"\n' "$macro" "$(env printf "$digest" | base64)"
printf '#define %s \\\n' "$macro"
printf '%s\n' "$text" | sed 's/[\\"?]/\\&/g; s/.*/"&\\n" \\/'
echo '""'
