# For a soak, give a larger count: property_tests random_programs_keep_every_promise 100000
crew_add_tests(property_tests SOURCES programs.c VARIANTS 300)
set_tests_properties(property/programs/random_programs_keep_every_promise/300
    PROPERTIES TIMEOUT 240) # it can take a minute under ThreadSanitizer

# In these programs a lane waited behind one that had been refunded a long turn.
foreach(seed 3694 19702)
    set(name property/programs/a_refund_moves_no_other_lane_back/${seed})
    add_test(NAME ${name}
        COMMAND property_tests one_random_program_keeps_every_promise_each_time ${seed})
    set_tests_properties(${name} PROPERTIES TIMEOUT 60)
endforeach()
target_sources(property_tests PRIVATE checks.c generator.c interpreter.c services.c)
