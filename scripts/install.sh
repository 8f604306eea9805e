#!/bin/sh
# Usage: scripts/install.sh BINARY PREFIX [AUTHOR]
#        scripts/install.sh --device BINARY PREFIX ARCHITECTURE
#        scripts/install.sh --remove PREFIX
#
# Installs perflet with its man page and completions. Those are printed by AUTHOR, a perflet
# that runs on this machine; the default is BINARY itself.
#
# --device installs a device build where the perflet in PREFIX/bin finds it for --via.
set -eu
umask 022

if [ "$1" = --device ]; then
	install -D -m 755 "$2" "$3/lib/perflet/$4-device/perflet"
	echo "  INSTALL $3/lib/perflet/$4-device/perflet"
	exit
fi
binary=$1 prefix=$2 author=${3:-$1}

each_document() {
	"$1" --man "$prefix/share/man/man1/perflet.1"
	"$1" --bash "$prefix/share/bash-completion/completions/perflet"
	"$1" --zsh "$prefix/share/zsh/site-functions/_perflet"
}

add_document() {
	text=$("$author" help "$1")
	mkdir -p "$(dirname "$2")"
	printf '%s\n' "$text" >"$2"
	echo "  INSTALL $2"
}

remove_document() {
	rm -f "$2"
}

if [ "$binary" = --remove ]; then
	rm -f "$prefix/bin/perflet" "$prefix"/lib/perflet/*-device/perflet
	rmdir "$prefix"/lib/perflet/*-device "$prefix/lib/perflet" 2>/dev/null || true
	each_document remove_document
	exit
fi

install -D -m 755 "$binary" "$prefix/bin/perflet"
echo "  INSTALL $prefix/bin/perflet"
if "$author" help --man >/dev/null 2>&1; then
	each_document add_document
else
	echo "install: no man page or completions, which only a full build for this machine prints" >&2
fi
