include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/alula)
# The interface only grows, so any later release will do.
write_basic_package_version_file(alulaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS alula EXPORT alulaTargets)
if(TARGET alula_program)
  install(TARGETS alula_program)
  install(TARGETS alula_cli EXPORT alulaTargets)
endif()
install(DIRECTORY include/alula TYPE INCLUDE)
install(EXPORT alulaTargets NAMESPACE alula:: DESTINATION ${package_folder})
install(FILES cmake/alulaConfig.cmake ${PROJECT_BINARY_DIR}/alulaConfigVersion.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
