# `cmake --install`, the package that `find_package(weft)` reads, and the .deb that `cpack` makes.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(TARGETS weft ${weft_libraries} EXPORT weft ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weft_cli)
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The weft maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# The command needs none of these: they are for linking C++ programs, for models behind URLs, and for `mpirun`.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libaec-dev, libcsv-dev, libfarmhash-dev, libgif-dev, libhdf5-dev, libjpeg-dev, libminizip-dev, libpcre2-dev, \
libpng-dev, libutf8proc-dev, libcurl4")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
include(CPack)
