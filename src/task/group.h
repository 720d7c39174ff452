/* A group's side of its members' lives. Each call needs the member's lock. */
#ifndef CREW_TASK_GROUP_H
#define CREW_TASK_GROUP_H

#include "task/node.h"

/* Needs no lock. CREW_FORKED, CREW_INTERRUPTED if the group has been cancelled, else CREW_OK. */
crew_status crew_group_check(const crew_group *group);

/* Adds an accepted task. Returns false if the group has been cancelled, and so must the task be. */
bool crew_group_join(crew_node *node);

void crew_group_note_queued(crew_node *node);

/* Needs no lock. The first failure is the one kept. */
void crew_group_note_failure(crew_group *group, const crew_outcome *outcome);

/* The node is READY. */
void crew_group_leave(crew_node *node);

#endif
