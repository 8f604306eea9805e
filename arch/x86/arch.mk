# How to build for x86: an i686 without SSE. docs/building.md explains the variables.
x86.triple := i686-linux-gnu
x86.machines := i386-% i486-% i586-% i686-%
x86.packages := gcc-i686-linux-gnu libc6-dev-i386-cross
x86.flags := -march=i686 -mtune=generic -mno-sse -fcf-protection=none
x86.flags_sse2 := -msse2
x86.flags_device_libc := -mpreferred-stack-boundary=2 -Wno-psabi -malign-data=abi \
	-fomit-frame-pointer -fno-inline-functions-called-once
# Returning small structs in registers departs from the ABI, but perflet gets none from musl.
x86.flags_device := $(x86.flags_device_libc) -freg-struct-return
x86.flags_device_cold := -fno-tree-pre -fno-code-hoisting -fno-tree-dominator-opts -fno-shrink-wrap \
	-fno-tree-coalesce-vars -fno-expensive-optimizations -fno-guess-branch-probability
# An x86 kernel always has perf events, so few need the ptrace sampler.
x86.also_packs := tracer
x86.call_filter := --x86
x86.family := anyx86
x86.libunwind := x86
x86.partner_macros := -D__i386__
