# How to build for armv5, which is arm for ARMv5TE and later: ARM mode, soft float. docs/building.md
# explains the variables.
armv5.variant_of := arm
armv5.triple := arm-linux-gnueabi
armv5.machines := arm%eabi
armv5.packages := gcc-arm-linux-gnueabi libc6-dev-armel-cross
armv5.device_only := 1
armv5.flags := -march=armv5te -mfloat-abi=soft -marm
armv5.flags_device := --param=large-function-growth=1000 \
	--param=large-stack-frame-growth=1000000 --param=uninlined-function-insns=0
armv5.flags_device_cold := -fno-move-loop-invariants -fno-tree-loop-optimize -fno-tree-pre \
	-fno-code-hoisting -fno-tree-forwprop -fno-shrink-wrap -fno-expensive-optimizations \
	-fno-thread-jumps -fno-caller-saves
armv5.also_packs := tracer keep
armv5.alignment_bits := 2
armv5.call_filter := --arm
armv5.family := anyarm
