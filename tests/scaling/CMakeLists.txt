# Counts of cache line transfers: the real library on the simulated machine of simulation.h.

# The library is compiled as for ThreadSanitizer, and hooks.c takes the place of its runtime.
include(CheckCSourceCompiles)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_REQUIRED_FLAGS "-fsanitize=thread -Werror")
check_c_source_compiles("char is_64_bits[sizeof(void *) == 8 ? 1 : -1];" CREW_CAN_HOOK_ACCESSES)
if(NOT CREW_DECLARES_MAKECONTEXT OR NOT CREW_CAN_HOOK_ACCESSES OR CMAKE_CROSSCOMPILING
        OR CMAKE_C_FLAGS MATCHES "sanitize=|coverage")
    return()
endif()

set(library ${CREW_SOURCES})
list(FILTER library EXCLUDE REGEX "/src/os/([a-z]+/.*|processor\\.c)$")
add_library(crew_hooked OBJECT ${library})
crew_test_copy_options(crew_hooked)
target_compile_definitions(crew_hooked PUBLIC CREW_OS_STEPPED)
target_compile_options(crew_hooked PRIVATE -O2 -fsanitize=thread -U_FORTIFY_SOURCE)
target_include_directories(crew_hooked INTERFACE . .. ../schedules ${PROJECT_SOURCE_DIR}/src)
set_target_properties(crew_hooked PROPERTIES C_VISIBILITY_PRESET default)

add_library(scaling_subject SHARED ramps.c workloads.c)
target_link_libraries(scaling_subject PUBLIC crew_hooked)
target_link_options(scaling_subject PRIVATE
    LINKER:-z,now,--wrap=memcpy,--wrap=memmove,--wrap=memset)

add_executable(scaling caches.c hooks.c main.c processors.c
    ../schedules/machine/fiber.c ../schedules/machine/platform.c)
target_link_libraries(scaling PRIVATE scaling_subject)
target_compile_definitions(scaling PRIVATE SUBJECT_FILE_NAME="$<TARGET_FILE_NAME:scaling_subject>")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS workloads.c)
file(STRINGS workloads.c names REGEX "^ +{WORKLOAD\\(")
list(TRANSFORM names REPLACE "^ +{WORKLOAD\\(([a-z_0-9]+)\\).*$" "\\1")
foreach(name IN LISTS names)
    add_test(NAME scaling/${name} COMMAND scaling -c ${name})
    set_tests_properties(scaling/${name} PROPERTIES TIMEOUT 120)
endforeach()
add_test(NAME scaling/ramps COMMAND scaling ramps)
set_tests_properties(scaling/ramps PROPERTIES TIMEOUT 120)
