cmake_minimum_required(VERSION 3.21)

include(cmake/Version.cmake)
project(crew VERSION ${CREW_VERSION} LANGUAGES C
    DESCRIPTION "Thread pools, futures and timers for C")

option(CREW_PLAIN_POSIX "Use nothing beyond POSIX, even on a system that has its own back end" OFF)
option(CREW_WERROR "Treat compiler warnings as errors" OFF)

# Inside another project's build, crew adds its libraries and changes no setting.
if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Defaults.cmake)
endif()

include(cmake/Library.cmake)

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_UNITY_BUILD OFF) # only the library's files are written so that they can be joined

    option(BUILD_TESTING "Build the tests, which need cmocka" ON)
    option(CREW_BUILD_MODELS "Build the model checks, which need SPIN and Relacy" OFF)
    option(CREW_BUILD_BENCH "Build the benchmarks, which need the peer libraries" OFF)

    include(cmake/Generated.cmake)
    include(packaging/Install.cmake)

    if(BUILD_TESTING)
        enable_testing()
        # The tests of crew.hpp need a C++ compiler. In a cross build, the host's would not do.
        include(CheckLanguage)
        if(NOT CMAKE_CROSSCOMPILING)
            check_language(CXX)
        endif()
        if(CMAKE_CXX_COMPILER)
            set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS}) # such as a sanitizer, which both must have
            enable_language(CXX)
        endif()
    endif()
    add_subdirectory(admin)
    add_subdirectory(tools)
    # These depend on how crew-admin was built.
    configure_file(packaging/crew-config.cmake.in crew-config.cmake @ONLY)
    include(packaging/Package.cmake)

    add_subdirectory(examples)
    if(BUILD_TESTING)
        add_subdirectory(tests)
    endif()
    if(BUILD_TESTING AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
        add_subdirectory(tests/examples)
        add_subdirectory(tests/install)
        add_subdirectory(tests/manual)
    endif()
    if(CREW_BUILD_BENCH)
        add_subdirectory(bench)
    endif()
endif()
