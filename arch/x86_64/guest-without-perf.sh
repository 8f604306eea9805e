#!/bin/sh
# Runs in an unpacked Linux 6.1 tree, and lets it be built for x86 without CONFIG_PERF_EVENTS.
# The architecture selects that option because its hardware breakpoints are perf events. So this
# takes the breakpoints out: debuggers read the debug registers as 0, and cannot set them.
set -eu
cd arch/x86

sed -i -E '/^\tselect (PERF_EVENTS|HAVE_HW_BREAKPOINT|HAVE_MIXED_BREAKPOINTS_REGS)$/d' Kconfig
# The instruction decoder, which all x86 kernels use, is on only because perf events are.
sed -i '/^\tdepends on KPROBES || PERF_EVENTS || UPROBES$/d' Kconfig

# The functions from ptrace_triggered() to ptrace_set_debugreg() serve only those registers.
first=$(grep -n '^static void ptrace_triggered(' kernel/ptrace.c | cut -d: -f1)
last=$(awk '/^static int ptrace_set_debugreg\(/ { found = 1 } found && /^}/ { print NR; exit }' \
	kernel/ptrace.c)
sed -i "$first,${last}c\\
#define ptrace_get_debugreg(task, number) 0\\
#define ptrace_set_debugreg(task, number, value) (-EIO)" kernel/ptrace.c

# Other code asks whether a breakpoint is active. None ever is.
rm kernel/hw_breakpoint.c
cat >kernel/hw_breakpoint.c <<'END'
#include <linux/percpu.h>
#include <asm/debugreg.h>
DEFINE_PER_CPU(unsigned long, cpu_dr7);
void hw_breakpoint_restore(void) {}
END

# Two declarations that other code gets only by way of perf events.
sed -i '/^static inline void x86_perf_get_lbr(/,/^}/d' include/asm/perf_event.h
sed -i '/^#include <asm\/traps.h>/a #include <asm/stacktrace.h>' mm/fault.c
