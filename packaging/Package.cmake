# The targets package (a Debian package) and package_source (a source archive).

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The crew project")
set(CPACK_PACKAGE_DESCRIPTION
    "crew brings Java's Executor framework to C. This package holds its shared and
static libraries, headers, manual pages and crewctl.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# CPack matches these against absolute paths, so each is anchored to keep it inside the checkout.
string(REGEX REPLACE "[][^$.*+?|()]" "\\\\\\0" checkout "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${checkout}/(\\.git$|\\.git/|build|(.*/)?__pycache__/)")
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME crew-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)

include(CPack)
