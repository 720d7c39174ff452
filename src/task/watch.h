/* The watches of a wait, and what they tell other threads while it is parked. See wait.h. */
#ifndef CREW_TASK_WATCH_H
#define CREW_TASK_WATCH_H

#include "task/wait_state.h"

/* Whether a locked node is waiting for others. */
static inline bool crew_is_link(const crew_node *node)
{
    return crew_node_previous(node) || crew_is_pending_join(node);
}

/* Takes and returns with the node locked, but allocates without the lock. Returns NULL if there is
 * no memory. */
crew_watch *crew_add_watch(crew_wait *wait, crew_node *node);

/* These need the node's lock, and the last unlocks it. The second notes a link that is lost. */
crew_watch *crew_find_watch(const crew_wait *wait, const crew_node *node);
void crew_check_watched_link(crew_watch *watch);
void crew_remove_watch(crew_watch *watch);

/* A watch that has changed stays in that list until the second returns it. */
void crew_move_watch(crew_watch *watch, crew_link *list);
crew_watch *crew_take_changed_watch(crew_wait *wait);

/* Sets blocked->node to a needed task that the waiter cannot run, or NULL, and has the next change
 * of that wake the waiter. It comes before blocked->host as the obstacle. Returns false if a watch
 * has changed, and must be followed up first. */
bool crew_choose_obstacle(crew_wait *wait, crew_blocked *blocked);

void crew_remove_all_watches(crew_wait *wait);

#endif
