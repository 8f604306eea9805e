# How to build for mipsel, which is mips in little-endian. docs/building.md explains the variables.
mipsel.variant_of := mips
mipsel.triple := mipsel-linux-gnu
mipsel.machines := mipsel-%
mipsel.packages := gcc-mipsel-linux-gnu libc6-dev-mipsel-cross
mipsel.device_only := 1
mipsel.flags := -march=mips32 -mabi=32 -msoft-float -mplt
mipsel.flags_device = $(mips.flags_device)
mipsel.flags_device_cold = $(mips.flags_device_cold)
mipsel.also_packs = $(mips.also_packs)
mipsel.alignment_bits = $(mips.alignment_bits)
mipsel.family := anymips
