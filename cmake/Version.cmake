# Sets CREW_VERSION from crew.h, the one place that states it.

set(version_header ${CMAKE_CURRENT_LIST_DIR}/../include/crew/crew.h)
file(STRINGS ${version_header} version_lines REGEX "^#define CREW_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . CREW_VERSION)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
