/* What the tests of knots share. */
#ifndef CREW_TESTS_RULES_KNOTS_H
#define CREW_TESTS_RULES_KNOTS_H

#include "rules/common.h"

extern crew_executor *other;
extern latch served;

/* Once the busy gate is open, it waits for a new task of the executor, which counts as served. */
void call_over(void *executor);

void close_both(void);

#endif
