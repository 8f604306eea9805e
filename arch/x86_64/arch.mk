# How to build for x86_64. docs/building.md explains the variables.
x86_64.triple := x86_64-linux-gnu
x86_64.machines := x86_64-%
x86_64.packages := gcc-x86-64-linux-gnu libc6-dev-amd64-cross
x86_64.flags := -march=x86-64 -mtune=generic -fcf-protection=none
x86_64.flags_avx2 := -mavx2
x86_64.flags_device := -malign-data=abi
x86_64.flags_device_cold := -fno-tree-pre -fno-code-hoisting -fno-tree-dominator-opts \
	-fno-shrink-wrap -fno-move-loop-invariants -fno-guess-branch-probability
x86_64.call_filter := --x86
x86_64.wrapped := memcpy
x86_64.partner := x86
x86_64.family := anyx86
x86_64.libunwind := x86_64
