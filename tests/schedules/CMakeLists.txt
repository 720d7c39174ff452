# Seeded schedules: the real library on the simulated machine of machine/machine.h.

# ThreadSanitizer cannot follow a change of stack, and musl has no makecontext.
include(CheckSymbolExists)
check_symbol_exists(makecontext ucontext.h CREW_DECLARES_MAKECONTEXT)
if(NOT CREW_DECLARES_MAKECONTEXT OR CMAKE_C_FLAGS MATCHES "sanitize=thread")
    return()
endif()

set(library ${CREW_SOURCES})
list(FILTER library EXCLUDE REGEX "/src/os/([a-z]+/.*|processor\\.c)$")
add_library(crew_stepped OBJECT ${library})
crew_test_copy_options(crew_stepped)
target_compile_definitions(crew_stepped PUBLIC CREW_OS_STEPPED
    PRIVATE CREW_CHECKED CREW_SMALL_BLOCK=48 CREW_LARGE_OBJECT=384 CREW_SLAB_SIZE=832
        CREW_SLAB_STRIPES=2 CREW_MOST_CREDIT=3 CREW_TASKS_PER_WINDOW=2 CREW_MOST_TASKS_PER_TURN=5
        CREW_FEWEST_LOCAL_QUEUES=1 CREW_SUBMISSION_QUEUES=2 CREW_HELPING_ALLOWANCE=4096
        CREW_FEW_WAITERS=1)
target_compile_options(crew_stepped PRIVATE
    -include ${CMAKE_CURRENT_SOURCE_DIR}/machine/atomics.h -Wno-unused-value
    -Wno-pointer-to-int-cast -Wno-int-to-pointer-cast) # the machine keeps every value in 64 bits
target_include_directories(crew_stepped INTERFACE . .. ${PROJECT_SOURCE_DIR}/src)
set_target_properties(crew_stepped PROPERTIES C_VISIBILITY_PRESET default)

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.c)
add_library(schedules_subject SHARED ${scenarios})
target_link_libraries(schedules_subject PUBLIC crew_stepped)
# Otherwise restoring its variables would also undo the binding of its calls.
target_link_options(schedules_subject PRIVATE LINKER:-z,now)

add_executable(schedules
    machine/fiber.c machine/main.c machine/memory.c machine/platform.c machine/scheduler.c)
target_link_libraries(schedules PRIVATE schedules_subject)
target_compile_options(schedules PRIVATE -fno-strict-aliasing)
target_compile_definitions(schedules PRIVATE
    SUBJECT_FILE_NAME="$<TARGET_FILE_NAME:schedules_subject>")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenarios})
foreach(source IN LISTS scenarios)
    file(STRINGS ${source} names REGEX "^SCENARIO\\(")
    list(TRANSFORM names REPLACE "^.*\\((.*)\\).*$" "\\1")
    foreach(name IN LISTS names)
        add_test(NAME schedules/${name} COMMAND schedules ${name} 1 200)
        set_tests_properties(schedules/${name} PROPERTIES TIMEOUT 60)
    endforeach()
endforeach()

add_test(NAME schedules/a_seed_replays_exactly
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/replays.sh $<TARGET_FILE:schedules>)
set_tests_properties(schedules/a_seed_replays_exactly PROPERTIES TIMEOUT 60 LABELS unsanitized)
