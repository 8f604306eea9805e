/* Works out what kind of mistake a crash points to. */
#ifndef HOST_RESOLVE_STAGES_TRIGGER_FAULT_H
#define HOST_RESOLVE_STAGES_TRIGGER_FAULT_H

#include "host/resolve/model/trigger_story.h"
#include "host/resolve/session/stage.h"

/*
 * Sets the story's `fault` from its trigger, its stack and the crash's own sample, while the
 * process still has its mappings. Where the stack shows the address that the trigger lacks, it sets
 * that too.
 */
void fault_judge(struct stage_host *host, const struct resolved *crash,
		 struct trigger_story *story);

#endif
