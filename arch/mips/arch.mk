# How to build for mips: big-endian MIPS32 release 1, o32, soft float. docs/building.md explains the
# variables.
mips.triple := mips-linux-gnu
mips.machines := mips-%
mips.packages := gcc-mips-linux-gnu libc6-dev-mips-cross
mips.device_only := 1
mips.flags := -march=mips32 -mabi=32 -msoft-float -mplt
# Without -mno-memcpy, each load of a word that may not be aligned is a call.
mips.flags_device := -mno-check-zero-division -mno-memcpy --param=large-function-growth=1000 \
	--param=large-stack-frame-growth=1000000 --param=uninlined-function-insns=0
mips.flags_device_cold := -fno-move-loop-invariants -fno-tree-loop-optimize -fno-tree-pre \
	-fno-code-hoisting -fno-tree-dominator-opts -fno-tree-forwprop -fno-tree-vrp -fno-shrink-wrap \
	-fno-guess-branch-probability
mips.also_packs := keep
mips.alignment_bits := 2
mips.family := anymips
