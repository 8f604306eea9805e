/*
 * Gives the code that only `info` runs pages of its own, for src/cmd/packed. compile.mk lists its
 * sections, and moves its bytes to the end of the constants. The first word tells that they
 * are there.
 */
SECTIONS {
	.packed_code ALIGN(_end, 64K) : {
		packed_code_start = .;
		LONG(0x646f637f) /* "\x7fcod" */
		INCLUDE packed-code.list
		packed_code_end = .;
	}
} INSERT AFTER .comment;
