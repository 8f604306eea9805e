# shellcheck shell=sh disable=SC2013,SC2154,SC2046,SC2086
# The board's half of --via. The host sends these functions to a shell's standard input, and then
# calls them, a line at a time. The build embeds this file without its comments and indentation.
#
# It keeps to what busybox, toybox with mksh, dash and bash all do. It needs uname, cat, printf,
# chmod, mv, rm, and md5sum or wc. Without grep and sleep, a command's children are not stopped.
#
# The host has set $mark, a random word. On either output, the mark starts a line for the host:
#
#   MARK=TEXT   the reply that ends a request
#   MARK:TEXT   a line for the user's standard error
#   MARK?       shows the host which way standard error comes, if at all
#   MARK+       the command has started, or a signal for it has arrived
#   MARK!       standard output is broken

# The environment may have variables of these names.
draft='' spoiled=''

reply() {
	echo "$mark=$1"
}

# Replies with the ARCH of the device build that suits the kernel, or with '?' and the machine.
# A 64-bit kernel gets a 64-bit build, which records 32-bit programs too.
architecture() {
	echo "$mark?" >&2
	machine=$(uname -m)
	case $machine in
	x86_64 | aarch64 | riscv64) reply $machine ;;
	i?86) reply x86 ;;
	armv[56]*l) reply armv5 ;;
	armv[78]l)
		# A 64-bit kernel may list its own names, with "fp" for what includes VFPv3.
		build=arm
		while read -r key features; do
			case "$key $features " in
			Features*\ vfpv3* | Features*\ fp\ *) ;;
			Features*) build=armv5 ;;
			esac
		done </proc/cpuinfo
		reply $build
		;;
	mips | mips64)
		# The kernel has one name for both byte orders. The sixth byte of an ELF file tells.
		IFS= read -r header </proc/self/exe
		case $header in
		?ELF?"$(printf '\2')"*) reply mips ;;
		*) reply mipsel ;;
		esac
		;;
	*) reply "?$machine" ;;
	esac
}

# In a shared folder, only a plain file of this user's is safe from the other users.
is_ours() {
	# shellcheck disable=SC3067
	[ -f "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]
}

is_whole() {
	is_ours "$1" && case $(md5sum <"$1" || wc -c <"$1") in
	"$digest"* | "$size") ;;
	*) false ;;
	esac
}

# each_place FUNCTION FOLDER...: calls it for the binary's place in each, until one call succeeds.
each_place() {
	action=$1
	shift
	for folder; do
		stem=$folder/perflet-$user-
		binary=$stem$version
		[ -d "$folder" ] && $action && return
	done 2>/dev/null
}

is_installed() {
	is_whole "$binary" && "$binary" --version >/dev/null </dev/null
}

# Running the draft while it is still a script shows that its file system is not noexec.
start_draft() {
	case $spoiled in *"<$folder>"*) return 1 ;; esac
	if [ -e "$binary" ] || [ -h "$binary" ]; then is_ours "$binary" || return; fi
	draft=$stem$mark
	(set -C && umask 77 && echo : >"$draft") && chmod 700 "$draft" && "$draft" </dev/null &&
		true >"$draft" && return
	rm -f "$draft"
	return 1
}

choose_among() {
	if each_place is_installed "$@"; then
		reply found
	else
		each_place start_draft "$@" || return
		# Other versions go first, since the folder may be a small tmpfs.
		for other in "$stem"????????; do
			[ "$other" != "$binary" ] && is_ours "$other" && rm -f "$other"
		done
		reply "copy $binary"
	fi
}

# locate VERSION MD5 SIZE
#
# Replies "found", "none", or "copy" and a path. Calls of append() and finish() follow the last.
locate() {
	version=$1 digest=$2 size=$3 user=$(id -u 2>/dev/null)
	trap '[ -z "$draft" ] || rm -f "$draft"' EXIT
	trap exit HUP PIPE TERM
	choose_among "$TMPDIR" || choose_among /tmp /data/local/tmp /var/tmp /dev/shm "$HOME" ||
		reply none
}

# The binary comes as printf's escapes, which pass through any transport and cannot run as commands.
append() {
	# shellcheck disable=SC2059
	printf "$1" 2>/dev/null >>"$draft"
}

# Replies "found", "short" if another folder may do, or "foreign" if it does not run.
finish() {
	if ! is_whole "$draft" 2>/dev/null; then
		outcome=short
	elif ! "$draft" --version >/dev/null </dev/null; then
		outcome=foreign
	elif [ ! -d "$binary" ] && mv -f "$draft" "$binary" && is_ours "$binary"; then
		outcome=found
	else
		outcome=short
	fi
	rm -f "$draft"
	draft='' spoiled="$spoiled<$folder>"
	reply "$outcome"
}

# The ptrace sampler's process is left out. It ends by itself, once it has let every thread go.
children() {
	[ -z "$own_proc" ] || for file in $(grep -l ") . $1 [^)]*$" /proc/[0-9]*/stat); do
		read -r child name _ <$file && [ "$name" != "(perflet-tracer)" ] && echo $child
	done
}

descendants() {
	for child in $(children $1); do
		echo $child
		descendants $child
	done
}

# Reads perflet's pid, then passes on the signals that the host names, until the host says "done".
# If the host's lines just end, the connection is gone, and all that perflet started must go too.
watch() {
	trap '' HUP PIPE TERM
	read -r pid parent
	while echo "$mark+" >&4; read -r signal <&5 || signal=gone; do
		# Once its parent has ended, perflet has too, and its pid may be another process's.
		[ $signal != "done" ] && kill -0 $parent || return
		case $signal in
		INT)
			# A terminal's Ctrl-C reaches the whole tree. perflet tells its own children.
			kill -INT $pid $(for child in $(children $pid); do descendants $child; done)
			;;
		gone)
			all=$(descendants $pid)
			kill -TERM $pid $all
			[ -n "$all" ] && sleep 2 && kill -KILL $all $(descendants $pid)
			return
			;;
		*) kill -$signal $pid ;;
		esac
	done
}

# Like printf, for a format that ends a line, in one write: others write to the same place, and must
# not get into a mark. mksh has no printf of its own, and toybox's writes a letter at a time.
# shellcheck disable=SC2059
print_whole() {
	if [ -n "$KSH_VERSION" ]; then print -r -- "$(printf "$@")"; else printf "$@"; fi
}

# Marks each line as a message, up to the reply. $1 is printf's format for a line.
mark_lines() {
	LC_ALL=C # or bash may take a line's end for a part of a character
	while IFS= read -r line; do
		case $line in
		*"$mark="*)
			print_whole "$mark:$1$mark=%s\n" "${line%"$mark="*}" "${line##*"$mark="}"
			return
			;;
		esac
		print_whole "$mark:$1\n" "$line"
	done
}

# run TEXT OUTPUT ERRORS RECORDS VERB WORD...
#
# Runs perflet, replies with its status, and replies again once the host has said "done" and all
# output has left. The first three arguments are descriptors:
#
#   2  the transport's standard error       3  a pipe to its standard output
#   4  a copy of TEXT, which is 2 or 3      6  a pipe to mark_lines(), which writes to 4
#
# With RECORDS at 1, a recording goes to 3. perflet opens that through its parent, so that the
# command inherits nothing. It runs in the foreground, since a background job ignores SIGINT.
run() {
	text=$1 output=$2 errors=$3 verb=$5 format=%s own_proc=''
	read -r self _ 2>/dev/null </proc/self/stat && [ $self = $$ ] && own_proc=1
	if [ $4 = 1 ] && [ -n "$own_proc" ]; then
		verb="$verb -o /proc/\$PPID/fd/3"
	elif [ $4 = 1 ]; then
		verb="$verb -o -" output=3
	fi
	# Among a recording's bytes, a line must be one write.
	[ $text = 2 ] || format=%.900s
	shift 5
	{
		{
			{
				{
					sh -c "echo \$\$ \$PPID; exec \"\$0\" $verb \"\$@\" </dev/null \
						>&$output 2>&$errors 3>&- 4>&- 5>&- 6>&-" "$binary" "$@"
					reply $? >&6
				} | watch
			} 6>&1 | mark_lines $format >&4
		} 3>&1 4>&$text 2>/dev/null | { cat || echo "$mark!" >&2; }
	} 5<&0
	reply "done"
}

# Replies with 0 after a file's bytes.
send() {
	[ -f "$1" ] && cat 2>/dev/null <"$1"
	reply $?
}
