crew_add_tests(stress_tests LABELS stress SOURCES churn.c load.c)
crew_add_tests(stress_tests LABELS stress SOURCES policies.c
    VARIANTS block fail caller_runs discard discard_oldest custom)
crew_add_tests(stress_tests LABELS stress SOURCES family.c
    VARIANTS pool view lane nested_lane loop custom)
