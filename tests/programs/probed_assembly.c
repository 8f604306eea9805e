/* Hand-written x86_64 functions that a probe could harm. The exit status is 0 if they are whole. */
int with_data(void), shares(void), shared(void), locks(void);

__asm__(".macro function name\n"
	".globl \\name\n"
	".type \\name, @function\n"
	"\\name:\n"
	".endm\n"
	".text\n"
	"function with_data\n"
	"	jmp 2f\n"
	"1:	.byte 0x90, 0xc3, 0x90, 0xb8\n" /* which look like instructions */
	"2:	mov 1b(%rip), %eax\n"
	"	ret\n"
	".size with_data, . - with_data\n"
	"function shares\n"
	"	mov $1, %eax\n"
	"	jmp 3f\n"
	".size shares, . - shares\n"
	"function shared\n"
	"	mov $2, %eax\n"
	"3:	ret\n"
	".size shared, . - shared\n"
	"function locks\n"
	"	lock incl -8(%rsp)\n"
	"	xor %eax, %eax\n"
	"	ret\n"
	".size locks, . - locks\n"
	"function vector\n"
	"	vpcmpeqb %xmm0, %xmm0, %xmm0\n"
	"	ret\n"
	".size vector, . - vector\n");

int main(void)
{
	return (unsigned)with_data() != 0xb890c390 || shares() != 1 || shared() != 2 || locks();
}
