#!/bin/sh
# Usage: kernel-cc.sh COMPILER ARGUMENT...
#
# The C compiler of a kernel build. Most of a small kernel's compile time goes to reading the same
# headers for each file, so this reads them once: it precompiles init/common.c, which only includes
# them, and starts later files from there. A file that does not compile so gets the plain command.
compiler=$1
shift
for source; do :; done

# A macro above a file's first #include may change what the headers say, unless it is a log prefix.
defines_before_headers() {
	awk '/^# *include/ { exit }
		/^# *(define|undef)/ && !/_fmt\(/ { found = 1 }
		END { exit !found }' "$source"
}

# Some macros name the file that is compiled, and precompiled headers serve only one value of each.
# So they come after those, from a file of their own.
name_macros() {
	for argument; do
		case $argument in
		-DKBUILD_* | -D__KBUILD_*)
			macro=${argument#-D}
			printf '#undef %s\n#define %s %s\n' "${macro%%=*}" "${macro%%=*}" "${macro#*=}"
			;;
		esac
	done
}

# compile_quickly OPTIONS ARGUMENT...: puts OPTIONS in the place of those macros and of -include.
compile_quickly() {
	options=$1 previous=
	shift
	for argument; do
		shift
		case $previous:$argument in
		*:-DKBUILD_* | *:-D__KBUILD_* | *:-include | -include:*) ;;
		*) set -- "$@" "$argument" ;;
		esac
		previous=$argument
	done
	# shellcheck disable=SC2086 # several words
	"$compiler" $options "$@" -DKBUILD_MODNAME='"kernel"' -w -O1
}

case $source in
init/common.c)
	compile_quickly "-x c-header -include linux/kconfig.h -include linux/compiler_types.h" "$@" &&
		mv init/common.o init/common.h.gch || exit
	;;
*/boot/* | */vdso/* | */realmode/*) ;;
# At -O1 it keeps a call of a function that a kernel without 32-bit programs lacks.
arch/x86/kernel/fpu/signal.c) ;;
[a-z]*/*.c)
	if [ -e init/common.h.gch ] && ! defines_before_headers; then
		name_macros "$@" >"$source.names"
		compile_quickly "-include init/common.h -include $source.names" "$@" 2>/dev/null && exit
	fi
	;;
esac
exec "$compiler" "$@"
