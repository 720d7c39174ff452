# These take minutes, so they are no CTest tests. `make soak` runs them.
add_executable(soak_tests EXCLUDE_FROM_ALL mixed.c wrap.c ../stress/load.c)
target_link_libraries(soak_tests PRIVATE crew_test_support crew_test_ledger)
