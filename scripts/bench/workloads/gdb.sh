#!/bin/sh
# A large C++ program that allocates much: gdb reads and searches the debug information of gcc's
# address sanitizer.
exec gdb -nx -batch -readnow -ex 'info functions .' -ex 'info variables .' -ex 'info types .' \
	-ex 'info functions [Aa]lloc.*<' -ex 'info sources' \
	"$(gcc -print-file-name=libasan.so)" >/dev/null
