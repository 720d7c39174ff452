find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

set(support clock.c faults.c fixture.c kinds.c runner.c states.c sync.c threads.c witness.c)

# The library once more, without the calls of src/os/os.h that this folder wraps: see seam.h. Each
# is renamed only in the file that defines it, so the other files call the wrapper.
add_library(crew_wrapped STATIC ${CREW_SOURCES})
crew_test_copy_options(crew_wrapped)
target_compile_definitions(crew_wrapped PUBLIC CREW_CHECKED INTERFACE BACK_END="${CREW_BACK_END}")

foreach(source IN LISTS support)
    file(STRINGS ${source} lines REGEX "^WRAP\\(")
    string(REGEX MATCHALL "[a-z_]+" names "${lines}")
    list(APPEND wrapped ${names})
endforeach()
list(JOIN wrapped | wrapped)

set(os_sources ${CREW_SOURCES})
list(FILTER os_sources INCLUDE REGEX /src/os/)
foreach(source IN LISTS os_sources)
    file(STRINGS ${source} renames REGEX "^[a-z].*[ *]crew_os_(${wrapped})\\(")
    list(TRANSFORM renames REPLACE "^.*crew_os_([a-z_]+)\\(.*" "crew_os_\\1=real_\\1")
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${renames})
endforeach()
# Some tests bring their own copy of one of these, which the linker then leaves in the archive.
set_source_files_properties(${os_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${support} ${os_sources})

add_library(crew_test_support OBJECT ${support} $<IF:$<BOOL:${WIN32}>,windows.c,posix.c>)
target_include_directories(crew_test_support PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(crew_test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(crew_test_support PUBLIC crew_wrapped ${CMOCKA_LIBRARY})

# It is an archive, so that only its users have its 12 MB for LeakSanitizer to scan.
add_library(crew_test_ledger STATIC ledger.c)
target_link_libraries(crew_test_ledger PRIVATE crew_test_support)

# crew_add_tests(PROGRAM SOURCES file... [VARIANTS name...] [LABELS label...])
#
# Adds the sources to PROGRAM, and makes each TEST and REAL_TIME_TEST in them a CTest test named
# folder/file/test[/variant]. Each is a process of its own: PROGRAM test [variant].
function(crew_add_tests program)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;VARIANTS;LABELS")
    if(NOT TARGET ${program})
        add_executable(${program})
        target_link_libraries(${program} PRIVATE crew_test_support crew_test_ledger)
    endif()
    target_sources(${program} PRIVATE ${arg_SOURCES})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arg_SOURCES})
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)

    set(tests "")
    foreach(source IN LISTS arg_SOURCES)
        cmake_path(GET source STEM topic)
        file(STRINGS ${source} names REGEX "^(REAL_TIME_)?TEST\\(")
        list(TRANSFORM names REPLACE "^.*\\((.*)\\).*$" "\\1")
        foreach(name IN LISTS names)
            set(test ${folder}/${topic}/${name})
            if(NOT arg_VARIANTS)
                add_test(NAME ${test} COMMAND ${program} ${name})
                list(APPEND tests ${test})
            endif()
            foreach(variant IN LISTS arg_VARIANTS)
                add_test(NAME ${test}/${variant} COMMAND ${program} ${name} ${variant})
                list(APPEND tests ${test}/${variant})
            endforeach()
        endforeach()
    endforeach()
    set(timeout 60)
    if(WIN32 AND CMAKE_CROSSCOMPILING)
        set(timeout 240) # Wine starts each thread through its one server, which a load holds up
    endif()
    set_tests_properties(${tests} PROPERTIES
        TIMEOUT ${timeout} SKIP_RETURN_CODE 77 LABELS "${arg_LABELS}")
endfunction()
