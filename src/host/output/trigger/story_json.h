/* A trigger's story in JSON. docs/crashes.md lists the keys. */
#ifndef HOST_OUTPUT_TRIGGER_STORY_JSON_H
#define HOST_OUTPUT_TRIGGER_STORY_JSON_H

#include "base/json.h"
#include "host/resolve/model/trigger_story.h"

void story_write_json(struct json *json, const char *key, const struct trigger_story *story);

#endif
