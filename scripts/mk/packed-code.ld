/*
 * Gives the code that is to be packed pages of its own, for src/base/packed. compile.mk lists its
 * sections, and puts its bytes, compressed, before the constants.
 */
SECTIONS {
	.packed_code ALIGN(_end, 64K) : {
		packed_code_start = .;
		INCLUDE packed-code.list
		packed_code_end = .;
	}
} INSERT AFTER .comment;
