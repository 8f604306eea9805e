#!/bin/sh
# Usage: scripts/mk/link-packed.sh 'ENTRY...' PART... -- COMPILER ARGUMENT... -o OUTPUT
#
# Runs a link that sets apart the code and the constants which only the entries of src/base/packed
# lead to. The first list has the entries that stay unpacked. A PART is a list of entries too, and
# gets what they lead to and no earlier list does. Parts follow each other on pages beyond the rest.
#
# The linker finds that out: when nothing leads to an entry, it names each section that it discards.
# So there is a link for each part, but only the first of all runs the compiler.
set -eu
export LC_ALL=C

for output; do :; done
work=$output.parts
rm -rf "$work" && mkdir "$work"
trap 'rm -rf "$work"' EXIT

last=-1
while [ "$1" != -- ]; do
	last=$((last + 1))
	echo "$1" >"$work/entries$last"
	shift
done
shift

# Leaves in "$@" the command without its objects and its output. The compiler writes files beside
# the objects that it optimizes, which other links may share, so it gets copies.
uncompiled='' objects='' count=1000
for argument; do
	shift
	case $argument in
	-o | "$output") ;;
	[!-]*.o) objects="$objects $argument" ;;
	*) set -- "$@" "$argument" ;;
	esac
done
# shellcheck disable=SC2013,SC2086 # one word for each file
for object in $(grep -lF .gnu.lto_ $objects); do
	count=$((count + 1))
	ln "$object" "$work/$count.o" 2>/dev/null || cp "$object" "$work/$count.o"
	uncompiled="$uncompiled $work/$count.o"
done
# shellcheck disable=SC2086
compiled=$(grep -LF .gnu.lto_ $objects || true)
compiler=$1
shift

# The linker's options by which the entries of the lists up to $1 are reached, and no others.
reaching() {
	for part in $(seq 0 $last); do
		read -r entries <"$work/entries$part"
		for entry in $entries; do
			[ "$part" -le "$1" ] && target=$entry || target=main
			echo "-Wl,--defsym=packed_$entry=$target,--defsym=packed_end_$entry=${2:-main}${2:+$part}"
		done
	done
}

# shellcheck disable=SC2046,SC2086
"$compiler" -save-temps $(reaching $last) $uncompiled $compiled "$@" -Wl,-Map,"$work/map" \
	-o "$work/trial"
objects="$(find "$work" -name '*.ltrans.o') $compiled"
debug_objects=$(find "$work" -name '*.debug.temp.o' | sort)

for part in $(seq 0 $last); do
	# shellcheck disable=SC2046,SC2086
	"$compiler" $(reaching "$part") $objects $debug_objects "$@" -s -Wl,--print-gc-sections \
		-o "$work/trial" 2>"$work/messages" || { cat "$work/messages" >&2 && exit 1; }
	sed -En -e "s/.* section '(\.(text|rodata)[^']*)' in file '(.*)'/\3 \1/" -e T \
		-e 's/.*\((.*)\) /*.a:\1 /; s/ (.*)/(\1)/p' "$work/messages" |
		sort -u >"$work/unreached$part"
done

# $(section NAME PART KIND) has the sections of that kind which the part is the first to reach. It ends
# with a word of zeros, so that nothing which xz takes for a call reaches into the next part.
section() {
	members=$(comm -23 "$work/unreached$(($2 - 1))" "$work/unreached$2" | grep -F "(.$3") || return 0
	echo ".packed_$1$2 : { $members . = ALIGN(4); LONG(0) }"
}

# The parts leave room for themselves before _end, so the program ends about where the first link's did.
# Their place must not depend on _end itself: the linker does not repeat its layout until it settles.
end=$(awk '$2 == "_end" && $3 == "=" { print $1 }' "$work/map")
{
	echo "SECTIONS { . = ALIGN($end + 16K, 64K); packed_code_start = .; packed_part_end0 = .;"
	for part in $(seq 1 $last); do
		section code "$part" text
		section constants "$part" rodata
		echo "packed_part_end$part = .;"
	done
	echo 'packed_code_end = .; } INSERT AFTER .comment;'
	echo 'ASSERT(_end <= packed_code_start, "the packed code overlaps the program")'
	echo 'ASSERT(constants_start - packed_start == packed_code_end - packed_code_start,'
	echo '	"the room for the packed code has the wrong size")'
} >"$work/parts.ld"

# shellcheck disable=SC2046,SC2086
"$compiler" -Wl,-T,"$work/parts.ld" $(reaching $last packed_part_end) $objects $debug_objects "$@" \
	-o "$output"
