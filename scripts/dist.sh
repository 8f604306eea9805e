#!/bin/sh
# Usage: scripts/dist.sh VERSION ARCHITECTURE...
#
# Writes a binary archive for each architecture, a source archive that builds offline, and
# SHA256SUMS to $PERFLET_DIST (default build/dist). The same source and compilers give the same
# bytes. The architectures in $DEVICE_ONLY have no full build. The archive of any other also
# holds the device builds of all, for --via.
set -eu
cd "$(dirname "$0")/.."
export LC_ALL=C
umask 022
version=$1
shift
architectures=$*
output=$(realpath -m "${PERFLET_DIST:-build/dist}")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

is_checkout() {
	[ -e .git ] && command -v git >/dev/null
}

# Files in a source archive all have the date of the commit that it was made from.
release_date() {
	if is_checkout; then git log -1 --format=%ct; else stat -c %Y Makefile; fi
}

pack() {
	tar -C "$stage" --sort=name --format=gnu --owner=0 --group=0 --numeric-owner \
		--mode=u=rwX,go=rX --mtime="@$date" -cf "$stage/$1.tar" "$1"
	gzip -n9 <"$stage/$1.tar" >"$output/$1.tar.gz"
	(cd "$output" && sha256sum "$1.tar.gz") >>"$stage/SHA256SUMS"
	echo "  DIST    $output/$1.tar.gz"
}

write_notice() {
	cat <<-EOF
		perflet is under the MIT licence, in LICENSE. bin/perflet, if this archive has it,
		holds all of the libraries below; bin/perflet-device and the programs in lib/perflet hold
		only musl. The folders beside this file have their terms. All hold parts of libgcc,
		under the GCC Runtime Library Exception.

		perflet-$version-source.tar.gz has the source of perflet and of each library, and builds
		this program again with any change that you make to them.

	EOF
	awk '!/^#/ { printf "%-14s %-9s %s\n", $1, $2, $3 }' vendor/lock
}

add_licences() {
	mkdir -p "$2"
	write_notice >"$2/NOTICE"
	cp LICENSE "$2"
	for library in "build/work/$1"/vendor/*/licences; do
		name=$(basename "$(dirname "$library")")
		mkdir -p "$2/${name%%.*}"
		cp "$library"/* "$2/${name%%.*}"
	done
}

add_full_build() {
	make ARCH="$1" release
	scripts/install.sh "build/work/$1/release/perflet" "$2" build/perflet >/dev/null
	for device in $architectures; do
		scripts/install.sh --device "build/work/$device-device/release/perflet" "$2" \
			"$device" >/dev/null
	done
	add_licences "$1" "$2/share/licenses/perflet"
}

binary_archive() {
	top=$stage/perflet-$version-$1
	install -D "build/work/$1-device/release/perflet" "$top/bin/perflet-device"
	case " ${DEVICE_ONLY:-} " in
	*" $1 "*) add_licences "$1-device" "$top/share/licenses/perflet" ;;
	*) add_full_build "$1" "$top" ;;
	esac
	pack "perflet-$version-$1"
}

source_files() {
	if is_checkout; then
		git ls-files -z --cached --others --exclude-standard
	else
		find . \( -path ./build -o -path ./vendor/tarballs -o -name __pycache__ \
			-o -name compile_commands.json \) -prune -o ! -type d -print0
	fi
}

source_archive() {
	top=$stage/perflet-$version-source
	mkdir -p "$top/vendor/tarballs"
	source_files | xargs -0 cp -P --parents -t "$top"
	awk '!/^#/ { print $1, $5 }' vendor/lock | while read -r name file; do
		tarball=$(vendor/fetch.sh "$name")
		cp "$tarball" "$top/vendor/tarballs/$file"
	done
	pack "perflet-$version-source"
}

date=${SOURCE_DATE_EPOCH:-$(release_date)}
mkdir -p "$output"
make
for architecture; do
	make ARCH="$architecture" HOST_MODE=0 release
done
for architecture; do
	binary_archive "$architecture"
done
source_archive
cp "$stage/SHA256SUMS" "$output"
