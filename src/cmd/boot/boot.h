/* The ways into `perflet boot` that must end in an init, whatever is wrong with their words. */
#ifndef CMD_BOOT_BOOT_H
#define CMD_BOOT_BOOT_H

/*
 * Does not return if perflet is the machine's init, or is `boot` with an init to run. It comes
 * before dispatch(), whose exit would be process 1's and so the kernel's panic.
 */
void boot_take_over(char **argv);

#endif
