/*
 * A kept event's folder under PERFLET_RUN_DIR: its ring and its plain files. Whoever writes there
 * holds a lock on the file "pid", so the lock also shows whether a keeper lives, and which.
 */
#ifndef DEVICE_MODES_KEEP_FOLDER_H
#define DEVICE_MODES_KEEP_FOLDER_H

#include "device/kernel/events/event_spec.h"
#include "format/kept/kept_ring.h"

#define KEPT_RUNNING "running"
#define KEPT_NAME_LIMIT 64
#define KEPT_INSTANCES "instances/perflet-"
#define KEPT_INSTANCE_SIZE 160

struct kept {
	const char *name;
	int folder;
	int lock;	       /* the file "pid" */
	struct kept_ring ring; /* its fd is -1 until it is opened or created */
	bool has_spare;	       /* kept_create() made one: see space.h */
};

struct kept_counters {
	uint64_t lost;
	uint64_t triggers;
	uint64_t snapshots; /* files that this run has added */
	uint64_t dropped;   /* snapshots that were replaced or had no place, in earlier runs too */
	uint64_t named;	    /* the ring's head when a reader was last answered */
};

/* PERFLET_RUN_DIR, or its default. */
const char *kept_root(void);

/* Letters, digits and "_-.", since it becomes part of paths. */
bool kept_name_is_valid(const char *name);

/* Opens an event that exists. Call kept_close() whatever it gives, as after kept_claim(). */
int kept_open(struct kept *kept, const char *name, struct error *err);

/* Opens or makes the folder, and locks it. Fails if the event is running. */
int kept_claim(struct kept *kept, const char *name, struct error *err);

/* Takes the lock. Gives -1 with EAGAIN if it is held and `wait` is not set. */
int kept_lock(struct kept *kept, bool wait, struct error *err);
void kept_close(struct kept *kept);

/* `access` is O_RDONLY or O_RDWR. */
int kept_open_ring(struct kept *kept, int access, struct error *err);

/* Replaces the ring with an empty one under a new id, and describes the events. */
int kept_create(struct kept *kept, const struct event_list *events, uint64_t size,
		const struct notifier *notifier, struct error *err);

/* kept_ring_append(), which gives the spare up if the file system is full. */
int kept_append(struct kept *kept, struct bytes chunk, struct error *err);

/* Deletes what kept_create() made, or `everything`, and the folder if that leaves it empty. */
int kept_delete(struct kept *kept, bool everything, struct error *err);

/* Whether the kernel holds the event now. Then `instance` is its folder in tracefs. */
bool kept_in_kernel(const struct kept *kept, char instance[KEPT_INSTANCE_SIZE]);

/* Sets a small file's text, in place. */
PRINTF_LIKE(3, 4) void kept_put(const struct kept *kept, const char *file, const char *format, ...);
void kept_put_counters(const struct kept *kept, const struct kept_counters *counters);

/* One of those, by its name in the file; or 0. */
uint64_t kept_counter(const struct kept *kept, const char *name);

/* Opens the file for a keeper's warnings, for appending. */
int kept_open_messages(const struct kept *kept);

struct kept_holder {
	bool exists;
	int pid; /* 0 if it is in another namespace */
	uint64_t
		written_to; /* by namespace_kernel_now(): all that happened before is in the ring */
};

/* The process that has the lock now, as the kernel tells: never a stale one. */
struct kept_holder kept_holder(const struct kept *kept);

/* The holder's side of `written_to`. It is the start of the locked range, and costs no write. */
void kept_publish(const struct kept *kept, uint64_t written_to);

#endif
