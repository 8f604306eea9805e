/*
 * Puts a device build's messages and tables at the end of its file, where they can be replaced by
 * their compressed form. What runs before they are unpacked keeps its own constants where they
 * are: src/base/compact, and the libraries but for the texts of errno. The first word tells the
 * two forms apart. Before them is room for the code that link-packed.sh sets apart, if any, which
 * stays there in compressed form.
 */
PROVIDE(packed_code_start = main);
PROVIDE(packed_code_end = main);

SECTIONS {
	.constants : {
		packed_start = .;
		. += ABSOLUTE(packed_code_end) - ABSOLUTE(packed_code_start);
		constants_start = .;
		LONG(0)
		*(EXCLUDE_FILE(*.a:* */crt1.o */base/compact/*) .rodata*)
		*libc.a:strerror.*(.rodata*)
		constants_end = .;
	}
} INSERT BEFORE .bss;
