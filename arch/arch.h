/* What perflet knows about each architecture. docs/porting.md says how to add one. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "base/common.h"

#define ARCH_NO_REGISTER 0xff
#define ARCH_MAX_REGISTERS 64 /* perf's register masks have this many bits */
#define ARCH_MAX_ARGUMENTS 8

struct arch_register {
	char name[6];  /* as perf spells it, in lower case */
	uint8_t perf;  /* its bit in sample_regs_user */
	uint8_t dwarf; /* or ARCH_NO_REGISTER */
	uint8_t slot;  /* its word in the register set NT_PRSTATUS, or ARCH_NO_REGISTER */
};

/* What assemblers call a register, or a part of one. */
struct arch_alias {
	char name[7];  /* a '#' stands for each number from `first` to `last` */
	uint8_t perf;  /* of the register, or of the first of the range */
	uint8_t size;  /* in bytes */
	uint8_t shift; /* in bits: 8 for x86's "ah" */
	uint8_t first;
	uint8_t last;
};

/* How the operands in an SDT note are written: a register, memory, a constant. */
enum arch_sdt_syntax {
	ARCH_SDT_ATT,	  /* %eax   -4(%rbp)  8(%rax,%rdx,4)  counter(%rip)   $5 */
	ARCH_SDT_AARCH64, /* x0     [sp, 12]  [x0]  [x0, x1]                  5 */
	ARCH_SDT_ARM,	  /* r0     [fp, #-8]  [r0]  [r0, r1]                 #5 */
	ARCH_SDT_RISCV,	  /* a0     -20(s0)                                   5 */
	ARCH_SDT_MIPS,	  /* $4     24($sp)                                   5 */
};

enum arch_unit_kind {
	ARCH_UNIT_AUX,	   /* writes a trace to the AUX area */
	ARCH_UNIT_PRECISE, /* gives samples of the exact instruction */
};

/* A PMU that some processors of the architecture have. */
struct arch_unit {
	const char *pmu;   /* its name in sysfs, which may go on with _NUMBER */
	const char *title; /* what its maker calls the feature */
	enum arch_unit_kind kind;
};

/* A second instruction set, which bit 0 of an address selects. The kernel cannot probe it. */
struct arch_short_code {
	char name[7];	     /* or "" */
	char avoided_by[12]; /* the compiler's flag */
	uint16_t nops[2];    /* with which no instruction of the main set starts */
};

/* Register numbers are perf's unless they say otherwise. */
struct arch {
	const char *name;
	const char *const *machines; /* prefixes of `uname -m`, ended by NULL */
	uint16_t elf_machine;
	uint8_t word_size;
	bool big_endian;
	uint8_t instruction_unit;   /* code that can be probed starts at multiples of this */
	const struct arch *partner; /* its 32-bit processes, or NULL */

	const struct arch_register *registers;
	size_t register_count;
	uint64_t all_registers;	   /* every one that the kernel lets a sample ask for */
	uint64_t unwind_registers; /* those that unwinding needs, the partner's included */
	uint64_t chain_registers;  /* those of them that mend a frame pointer chain */
	uint8_t pc;
	uint8_t sp;
	uint8_t frame_pointer;
	uint8_t link; /* ARCH_NO_REGISTER where a call pushes its return address */
	uint8_t return_value;
	uint8_t argument_count; /* passed in registers; the rest are on the stack */
	uint8_t arguments[ARCH_MAX_ARGUMENTS];
	uint8_t argument_gap; /* words from the stack pointer to the next argument, at an entry */
	/* What the kernel's struct pt_regs adds to each slot. If not 0, `pc` has no fixed one. */
	uint8_t pt_regs_shift;
	uint16_t first_call; /* the number of its first system call */

	/* Turns a user return address into an address: no bit for Thumb or MIPS16, no signature. */
	uint64_t code_address_mask;
	/* The sizes in bits that user space may have, rising and ended by 0, or NULL. */
	const uint8_t *address_sizes;

	const struct arch_alias *aliases;
	size_t alias_count;
	const char *probe_pc; /* what kprobe_events calls `pc`; other registers keep their names */
	enum arch_sdt_syntax sdt_syntax;
	/* A probe at a kernel function's return gets leftovers for sp, pc and the mode. */
	bool return_probes_lack_state;
	/* After a longjmp(), the kernel's uretprobes return to the calls that it has skipped. */
	bool uretprobes_go_stale;
	/* A uprobe keeps one address to go on at, though each process may need its own. */
	bool uprobes_share_address;
	/*
	 * An interrupt may come while a kprobe steps. The kernel takes a page fault in it, as at
	 * the end of a sample's dump, for one of the probed instruction, and panics.
	 */
	bool kprobes_may_panic;
	struct arch_short_code short_code;

	const struct arch_unit *units;
	size_t unit_count;
};

/* The architecture that this binary runs on. */
extern const struct arch *const arch_native;

/* That of the running kernel, which may have more bits than this binary. */
const struct arch *arch_of_kernel(void);

/* It is more than arch_of_kernel()'s under a 64-bit kernel that a 32-bit build does not know. */
unsigned arch_kernel_word_size(void);

/* Each gives NULL for an architecture that is unknown or not in this build. */
const struct arch *arch_by_name(const char *name); /* ours, or what `uname -m` prints */
const struct arch *arch_by_elf(uint16_t machine, unsigned word_size, bool big_endian);
const struct arch *arch_at(size_t index); /* from 0 until NULL */

/* `uname -m` does not tell mips from mipsel. This gives the one of that byte order, or NULL. */
const struct arch *arch_in_order(const struct arch *arch, bool big_endian);

/*
 * The descriptor for a sample with this PERF_SAMPLE_REGS_ABI_, under a `kernel` kernel. A
 * partner's registers keep their numbers in such a sample, but for two things: only those in
 * kernel->all_registers can be there, and the program counter is best taken from kernel->pc,
 * since older arm64 kernels leave it out of arm's register 15.
 */
const struct arch *arch_for_abi(const struct arch *kernel, uint64_t abi);

/* Also takes the spellings of assemblers and debuggers, such as "rdi". NULL if there is none. */
const struct arch_register *arch_register_by_name(const struct arch *arch, const char *name);
const struct arch_register *arch_register_by_perf(const struct arch *arch, unsigned number);
const struct arch_register *arch_register_by_dwarf(const struct arch *arch, unsigned number);

/* From the stack pointer at a function's entry to an argument, counted from 0, that is there. */
static inline int32_t arch_argument_offset(const struct arch *arch, unsigned index)
{
	return (int32_t)((index - arch->argument_count + arch->argument_gap) * arch->word_size);
}

/* Some bits of a register: (value >> shift), cut to `size` bytes. */
struct arch_register_part {
	const struct arch_register *whole;
	uint8_t size;
	uint8_t shift;
};

/*
 * Looks up a name as an assembler means it, in either case: "eax", "r8d", "w0". Where that
 * differs from perf's name, the assembler wins: "ax" has two bytes here.
 */
bool arch_register_part(const struct arch *arch, const char *name, struct arch_register_part *part);

/*
 * code_address_mask, narrowed for kernels with a smaller address space, where a signature takes
 * more bits. `highest` is the highest user address known in the process, such as its stack's.
 */
uint64_t arch_code_mask(const struct arch *arch, uint64_t highest);

/* Whether some of its processors act on an event's precise level. */
bool arch_samples_precisely(const struct arch *arch);

/* The unit with this name in sysfs, such as "arm_spe_0". NULL for one that is not listed. */
const struct arch_unit *arch_unit_by_pmu(const struct arch *arch, const char *pmu);

#endif
