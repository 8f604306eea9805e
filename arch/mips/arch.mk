# How to build for mips: big-endian MIPS32 release 1, o32, soft float. docs/building.md explains the
# variables.
mips.triple := mips-linux-gnu
mips.machines := mips-%
mips.packages := gcc-mips-linux-gnu libc6-dev-mips-cross
mips.device_only := 1
mips.flags := -march=mips32 -mabi=32 -msoft-float -mplt
mips.family := anymips
