crew_add_tests(guest_tests SOURCES cpus.c idle.c process.c signals.c traits.c wall_clock.c)
target_link_options(guest_tests PRIVATE LINKER:--wrap=clock_gettime)

set(emulated 0)
if(CMAKE_CROSSCOMPILING_EMULATOR)
    set(emulated 1)
endif()
target_compile_definitions(guest_tests PRIVATE EMULATED=${emulated})
