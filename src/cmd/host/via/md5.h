/* MD5, as in RFC 1321: the one digest that nearly every busybox can compute. It finds damage. */
#ifndef CMD_HOST_VIA_MD5_H
#define CMD_HOST_VIA_MD5_H

#include "base/common.h"

#define MD5_TEXT_SIZE 33

/* Gives the digest as md5sum prints it. */
void md5_text(char out[MD5_TEXT_SIZE], struct bytes data);

#endif
