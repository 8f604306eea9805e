/* Runs its phases in and under x86_64 code whose unwind tables are right, and use rare rules. */
#include "phases.h"
#include "routines.h"

#define DESCRIBED(name, code) ROUTINE(name, ".cfi_startproc;" code "; .cfi_endproc")
#define PUSH(reg) "push " reg "; .cfi_adjust_cfa_offset 8; .cfi_rel_offset " reg ", 0;"
#define POP(reg) "pop " reg "; .cfi_adjust_cfa_offset -8; .cfi_restore " reg ";"
#define WORK SPIN "call *%rsi;"

/* It saves vector registers, whose DWARF numbers are high. */
FUNCTION __attribute__((ms_abi)) void windows(long rounds, unsigned (*function)(unsigned))
{
	KEEP(function((unsigned)rounds));
}

/* As Go does, it states the caller's stack pointer. Here that is not the CFA. */
DESCRIBED(value_offset, "push %rax; .cfi_def_cfa_offset 24; .cfi_offset %rip, -16;"
			".cfi_val_offset %rsp, -8;" WORK "pop %rax; .cfi_def_cfa_offset 16; ret");

/* DW_CFA_val_expression for the return address: DW_OP_breg7 8, DW_OP_deref. */
DESCRIBED(value_expression, PUSH("%rbx") ".cfi_escape 0x16, 16, 3, 0x77, 8, 0x06;" WORK POP(
				    "%rbx") ".cfi_restore %rip; ret");

/* It keeps its return address in a register, and wipes the one on the stack. */
DESCRIBED(in_register,
	  PUSH("%rbx") "mov 8(%rsp), %rbx; .cfi_register %rip, %rbx; movq $0, 8(%rsp);" WORK
		       "mov %rbx, 8(%rsp); .cfi_restore %rip;" POP("%rbx") "ret");

/* Nested states, DW_CFA_GNU_args_size, and a rule for a register that no processor has. */
DESCRIBED(remembers,
	  PUSH("%rbx") ".cfi_escape 0x2e, 16; .cfi_undefined 100000000; jmp 2f;"
		       ".cfi_remember_state;" POP(
			       "%rbx") ".cfi_remember_state;"
				       ".cfi_undefined %rip; ud2; .cfi_restore_state; ud2;"
				       ".cfi_restore_state; 2:" WORK POP("%rbx") "ret");

/* It ends a CFA expression, DW_OP_breg7 16, by naming a register alone. */
DESCRIBED(ends_expression, PUSH("%rbx") ".cfi_escape 0x0f, 2, 0x77, 16; nop;"
					".cfi_def_cfa_register %rsp;" WORK POP("%rbx") "ret");

#define RUN(routine) PHASE(#routine, routine(leaf_rounds * 2L, leaf))

FUNCTION void in_rare_rules(void)
{
	RUN(windows);
	RUN(value_offset);
	RUN(value_expression);
	RUN(in_register);
	RUN(remembers);
	RUN(ends_expression);
}

int main(int argc, char **argv)
{
	plan_phases(argc, argv);
	in_rare_rules();
	return 0;
}
