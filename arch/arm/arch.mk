# How to build for arm: ARMv7-A, Thumb-2, hard float, no NEON. docs/building.md explains the
# variables.
arm.triple := arm-linux-gnueabihf
arm.machines := arm%
arm.packages := gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
arm.flags := -march=armv7-a -mfpu=vfpv3-d16 -mfloat-abi=hard -mthumb
arm.flags_neon := -mfpu=neon
arm.alignment_bits := 1
arm.call_filter := --armthumb
arm.family := anyarm
arm.libunwind := arm
arm.partner_macros := -D__ARM_EABI__
arm.partner_headers := /usr/arm-linux-gnueabihf/include
