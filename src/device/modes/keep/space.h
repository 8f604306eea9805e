/*
 * Makes sure that a ring has its space, whoever fills the file system later.
 *
 * Where fallocate() cannot promise that, the ring starts as noise, which does not compress. Such a
 * file system may also write each change to a new place, and then needs free space to overwrite
 * anything. The file "spare" holds that space until a write finds none. Nothing here allocates.
 */
#ifndef DEVICE_MODES_KEEP_SPACE_H
#define DEVICE_MODES_KEEP_SPACE_H

#include "base/common.h"

/* Gives the empty file `ring` in `folder` its size. Sets *has_spare. Or false, with errno. */
bool space_reserve(int folder, int ring, size_t size, bool *has_spare);

/* Deletes the spare, if there is one. Leaves errno as it is. */
bool space_release_spare(int folder);

/* Makes a spare that was released again, if there is ample room for it by now. */
void space_restore_spare(int folder);

#endif
