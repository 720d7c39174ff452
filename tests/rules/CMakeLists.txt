crew_add_tests(rules_tests SOURCES
    admission.c cancelling.c circles.c condemned.c destroying.c growth.c priority.c shortage.c
    stack.c waste.c)
crew_add_tests(rules_tests SOURCES order.c VARIANTS from_outside from_a_task)
crew_add_tests(rules_tests SOURCES fairness.c VARIANTS submitter task lane nested_lane)
crew_add_tests(rules_tests SOURCES helping.c VARIANTS future group bulk idle destroy)
crew_add_tests(rules_tests SOURCES round_trips.c
    VARIANTS future continuation all group bulk idle destroy pieces)
crew_add_tests(rules_tests SOURCES
    callers.c covers.c deadlocks.c exclusion.c knots.c nested_cancels.c spares.c tangles.c
    ways_home.c)
crew_add_tests(rules_tests SOURCES chains.c VARIANTS future group destroy)
crew_add_tests(rules_tests SOURCES invoking.c VARIANTS all any each)
crew_add_tests(rules_tests SOURCES hanging.c
    VARIANTS promise timer series paused_pool paused_lane lane_of_paused_pool loop)
crew_add_tests(rules_tests SOURCES memory.c VARIANTS
    posts timers cancelled_timers futures groups continuations lanes)
crew_add_tests(rules_tests SOURCES batches.c borrowing.c dying.c keeping.c stranded.c trees.c)
target_sources(rules_tests PRIVATE common.c)
