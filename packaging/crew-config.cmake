# Read by find_package(crew). Link crew::crew for the shared library, or crew::static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/crew-targets.cmake")
