# One program for crew and one for each peer that is installed. README.md describes them.

enable_language(CXX)
find_package(Threads REQUIRED)

set(CREW_BENCH_CONDA "" CACHE PATH "The conda environment of scripts/bench-peers")

add_library(bench_harness STATIC native/harness.cpp native/shapes.cpp)
target_include_directories(bench_harness PUBLIC native)
target_compile_options(bench_harness PUBLIC $<$<NOT:$<CONFIG:None>>:-O3>)
target_link_libraries(bench_harness PUBLIC Threads::Threads)

# The faster the loops' bodies are, the more a pool's overhead shows.
set_source_files_properties(native/shapes.cpp PROPERTIES COMPILE_OPTIONS -march=native)

add_custom_target(bench_programs)

function(bench_program name)
    add_executable(bench_${name} ${ARGN})
    target_link_libraries(bench_${name} PRIVATE bench_harness)
    add_dependencies(bench_programs bench_${name})
endfunction()

# Builds native/peers/<adapter>.cpp if its HEADER and LIBRARY are found.
# CONDA looks for them in CREW_BENCH_CONDA alone.
function(bench_peer name adapter)
    cmake_parse_arguments(PARSE_ARGV 2 peer CONDA "HEADER;LIBRARY" "")
    set(where PATH_SUFFIXES include lib cthreadpool)
    if(peer_CONDA)
        list(APPEND where PATHS ${CREW_BENCH_CONDA} NO_DEFAULT_PATH)
    endif()
    find_path(headers ${peer_HEADER} ${where} NO_CACHE)
    if(peer_LIBRARY)
        find_library(library ${peer_LIBRARY} ${where} NO_CACHE)
    endif()
    if(headers AND (library OR NOT peer_LIBRARY))
        bench_program(${name} native/peers/${adapter}.cpp)
        target_include_directories(bench_${name} SYSTEM PRIVATE ${headers})
        target_link_libraries(bench_${name} PRIVATE ${library})
        if(peer_CONDA)
            # conda's libraries need its newer libstdc++, which the run path supplies.
            target_link_options(bench_${name} PRIVATE LINKER:--allow-shlib-undefined)
        endif()
    endif()
endfunction()

bench_program(crew native/peers/crew.cpp native/peers/crew_features.cpp
    native/peers/crew_lambdas.cpp native/peers/crew_service.cpp native/peers/crew_timers.cpp
    native/peers/crew_blocking.cpp)
target_link_libraries(bench_crew PRIVATE crew::crew)

foreach(name serial mutex kernel)
    bench_program(${name} native/peers/${name}.cpp)
endforeach()
bench_peer(asio asio HEADER asio.hpp)
bench_peer(libuv libuv HEADER uv.h LIBRARY uv)
bench_peer(pthreadpool pthreadpool HEADER pthreadpool.h LIBRARY pthreadpool)
bench_peer(tbb tbb HEADER tbb/task_arena.h LIBRARY tbb)
bench_peer(tbb-conda tbb CONDA HEADER tbb/task_arena.h LIBRARY tbb)
bench_peer(libdispatch libdispatch CONDA HEADER dispatch/dispatch.h LIBRARY dispatch)

bench_peer(taskflow taskflow CONDA HEADER taskflow/taskflow.hpp)
if(TARGET bench_taskflow)
    target_compile_features(bench_taskflow PRIVATE cxx_std_20)
endif()

# Debian ships C-Thread-Pool as source.
find_file(CTHREADPOOL_SOURCE thpool.c PATH_SUFFIXES share/cthreadpool)
if(CTHREADPOOL_SOURCE)
    bench_peer(cthreadpool cthreadpool HEADER thpool.h)
    target_sources(bench_cthreadpool PRIVATE ${CTHREADPOOL_SOURCE})
    set_source_files_properties(${CTHREADPOOL_SOURCE} PROPERTIES COMPILE_OPTIONS -w)
endif()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(GLIB QUIET IMPORTED_TARGET glib-2.0)
    pkg_check_modules(LIBRARIES QUIET IMPORTED_TARGET fftw3 libjxl libjxl_threads)
endif()
if(GLIB_FOUND)
    bench_program(glib native/peers/glib.cpp)
    target_link_libraries(bench_glib PRIVATE PkgConfig::GLIB)
endif()

find_library(FFTW_THREADS fftw3_threads HINTS ${LIBRARIES_LIBRARY_DIRS})
if(LIBRARIES_FOUND AND FFTW_THREADS)
    add_library(bench_libraries STATIC native/libraries.cpp)
    target_compile_definitions(bench_libraries PUBLIC BENCH_HAS_LIBRARIES)
    target_include_directories(bench_libraries PUBLIC ${PROJECT_SOURCE_DIR}/examples)
    target_link_libraries(bench_libraries PUBLIC bench_harness ${FFTW_THREADS} PkgConfig::LIBRARIES)
    bench_program(own native/peers/own.cpp)
    foreach(program crew serial own)
        target_link_libraries(bench_${program} PRIVATE bench_libraries)
    endforeach()
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
    bench_program(openmp native/peers/openmp.cpp)
    target_link_libraries(bench_openmp PRIVATE OpenMP::OpenMP_CXX)
endif()

find_package(Java 17 QUIET COMPONENTS Development)
if(Java_FOUND)
    include(UseJava)
    set(CMAKE_JAVA_COMPILE_FLAGS -Xlint:all)
    if(CREW_WERROR)
        list(APPEND CMAKE_JAVA_COMPILE_FLAGS -Werror)
    endif()
    file(GLOB java_sources CONFIGURE_DEPENDS java/*.java)
    add_jar(bench_jdk ${java_sources} ENTRY_POINT Main)
    add_dependencies(bench_programs bench_jdk)
    file(CREATE_LINK "${CREW_BENCH_CONDA}/bin/java" ${CMAKE_CURRENT_BINARY_DIR}/java SYMBOLIC)
endif()

find_program(GO go HINTS ${CREW_BENCH_CONDA}/bin NO_CACHE)
if(GO)
    add_custom_command(OUTPUT bench_go
        COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
            CGO_ENABLED=0 ${GO} build -o bench_go ${CMAKE_CURRENT_SOURCE_DIR}/go/main.go
        DEPENDS go/main.go ${GO})
    add_custom_target(bench_golang ALL DEPENDS bench_go)
    add_dependencies(bench_programs bench_golang)
endif()

# Cargo works on a copy of the manifest, so that its lock file lands in the build folder.
find_program(CARGO cargo)
find_path(DEBIAN_CRATES registry PATH_SUFFIXES share/cargo)
file(GLOB rayon_crate ${DEBIAN_CRATES}/registry/rayon-1*)
file(GLOB tokio_crate ${DEBIAN_CRATES}/registry/tokio-1*)
if(CARGO AND rayon_crate AND tokio_crate)
    configure_file(rust/Cargo.toml.in rust/Cargo.toml @ONLY)
    configure_file(rust/config.toml.in rust/.cargo/config.toml @ONLY)
    set(archive ${CMAKE_CURRENT_BINARY_DIR}/rust/target/release/librust_peers.a)
    add_custom_command(OUTPUT ${archive}
        COMMAND ${CARGO} build --quiet --release
        WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/rust
        DEPENDS rust/lib.rs rust/Cargo.toml.in rust/config.toml.in)
    add_custom_target(bench_rust DEPENDS ${archive})
    foreach(name rayon tokio)
        bench_program(${name} native/peers/${name}.cpp)
        add_dependencies(bench_${name} bench_rust)
        target_link_libraries(bench_${name} PRIVATE ${archive} ${CMAKE_DL_LIBS})
    endforeach()
endif()
