#!/bin/sh
# A large C++ program that allocates much: gdb reads and searches the debug information of gcc's
# address sanitizer, twice over.
set -- -ex "symbol-file -readnow $(gcc -print-file-name=libasan.so)" -ex 'info functions .' \
	-ex 'info variables .' -ex 'info types .' -ex 'info functions [Aa]lloc.*<' -ex 'info sources'
exec gdb -nx -batch "$@" "$@" >/dev/null
