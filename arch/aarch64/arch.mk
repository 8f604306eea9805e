# How to build for aarch64. docs/building.md explains the variables.
aarch64.triple := aarch64-linux-gnu
aarch64.machines := aarch64-%
aarch64.packages := gcc-aarch64-linux-gnu libc6-dev-arm64-cross linux-libc-dev-armhf-cross
aarch64.flags := -march=armv8-a -mno-outline-atomics
# The linker's default remedy for erratum 843419 adds a page to the builds that happen to need it.
aarch64.flags_device := -mcmodel=tiny -fomit-frame-pointer --param=large-function-growth=1000 \
	--param=large-stack-frame-growth=1000000 --param=uninlined-function-insns=0 \
	-Wl,--fix-cortex-a53-843419=adr
aarch64.flags_device_cold := -fno-move-loop-invariants -fno-tree-loop-optimize -fno-tree-pre \
	-fno-code-hoisting -fno-tree-dominator-opts -fno-tree-forwprop -fno-tree-vrp -fno-shrink-wrap \
	-fno-guess-branch-probability
aarch64.flags_device_libc := -fomit-frame-pointer
aarch64.alignment_bits := 2
aarch64.partner := arm
aarch64.family := anyarm
aarch64.libunwind := aarch64
