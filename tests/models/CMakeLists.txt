if(NOT CREW_BUILD_MODELS)
    return()
endif()

enable_language(CXX)
find_program(SPIN spin REQUIRED)
find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp REQUIRED)

add_executable(handshakes handshakes.cpp)
target_include_directories(handshakes SYSTEM PRIVATE
    ${RELACY_INCLUDE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(handshakes PRIVATE -O1 -g0)
add_test(NAME models/handshakes COMMAND handshakes)

add_custom_command(OUTPUT pan.c DEPENDS pool.pml
    COMMAND ${SPIN} -a ${CMAKE_CURRENT_SOURCE_DIR}/pool.pml)
add_executable(pool_model pan.c)
target_compile_definitions(pool_model PRIVATE SAFETY NOFAIR COLLAPSE)
# gcc's search for dead stores takes most of a minute on the one huge function.
target_compile_options(pool_model PRIVATE -O1 -g0 -w $<$<C_COMPILER_ID:GNU>:-fno-dse>)
set_target_properties(pool_model PROPERTIES C_EXTENSIONS ON EXPORT_COMPILE_COMMANDS OFF)

# The model judges its own end states, hence -E. The search exits with 0 whatever it finds.
add_test(NAME models/pool_model COMMAND pool_model -E -n -w24)
set_tests_properties(models/pool_model PROPERTIES
    PASS_REGULAR_EXPRESSION "errors: 0\n" FAIL_REGULAR_EXPRESSION "too small;not completed")

set_tests_properties(models/handshakes models/pool_model PROPERTIES TIMEOUT 300 LABELS models)
