/* Tells a trigger's story in words. */
#ifndef HOST_OUTPUT_TRIGGER_STORY_TEXT_H
#define HOST_OUTPUT_TRIGGER_STORY_TEXT_H

#include "host/output/trigger/story_lines.h"
#include "host/resolve/model/trigger_story.h"

/* The first line says in brief what happened. */
void story_write_text(struct story_lines *out, const struct trigger_story *story);

#endif
