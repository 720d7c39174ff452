/* What the tests of waits that come back share. Home is `pool`. */
#ifndef CREW_TESTS_RULES_WAYS_HOME_H
#define CREW_TESTS_RULES_WAYS_HOME_H

#include "rules/common.h"

extern crew_executor *away;
extern latch returns;

/* Each has one thread. */
void open_home_and_away(size_t capacity_at_home);
void close_home_and_away(void);

/* These wait for a new task: the given one, or one that counts as a return. */
void call_away(void *task);
void call_home(void *unused);

#endif
