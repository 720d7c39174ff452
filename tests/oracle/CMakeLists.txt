crew_add_tests(java_tests SOURCES rules.c)

# Its input needs a JDK, so it is no CTest test: see the script "run".
add_executable(oracle_replay EXCLUDE_FROM_ALL replay.c)
target_link_libraries(oracle_replay PRIVATE crew_test_support)
