/* perf's compressed records: pieces of one zstd stream, in which a record may span two pieces. */
#ifndef HOST_INPUT_PERFDATA_INFLATER_H
#define HOST_INPUT_PERFDATA_INFLATER_H

#include "format/record.h"

struct inflater;

struct inflater *inflater_create(bool big_endian);
void inflater_destroy(struct inflater *inflater);

/* `piece` must last until inflater_next() has given nothing. */
void inflater_feed(struct inflater *inflater, struct bytes piece);

/* The next whole record, or no bytes when it needs another piece. It lasts until the next call. */
struct bytes inflater_next(struct inflater *inflater);

/* How many bytes could not be decoded since the last call. Damage ruins the rest of the stream. */
uint64_t inflater_take_damage(struct inflater *inflater);

/* Whether part of a record is still waiting for its rest. */
bool inflater_is_midway(const struct inflater *inflater);

#endif
