crew_add_tests(task_tests SOURCES basics.c cancel.c ending.c group.c memory.c waiting.c)
