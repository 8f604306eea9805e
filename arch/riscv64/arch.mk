# How to build for riscv64. docs/building.md explains the variables.
riscv64.triple := riscv64-linux-gnu
riscv64.machines := riscv64-%
riscv64.packages := gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
riscv64.flags := -march=rv64gc -mabi=lp64d
riscv64.flags_device := -msave-restore -malign-data=natural
riscv64.alignment_bits := 1
riscv64.libunwind := riscv
