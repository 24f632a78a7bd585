set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  if(ALULA_MPI STREQUAL "AUTO")
    return()
  endif()
  message(FATAL_ERROR "ALULA_MPI is on, but no MPI was found. Install one with one of:\n"
                      "  sudo apt-get install libopenmpi-dev openmpi-bin\n"
                      "  brew install open-mpi\n"
                      "  conda install -c conda-forge openmpi\n")
endif()

# The program finds the module by a relative path, which is the same built and installed.
file(RELATIVE_PATH folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/alula)
add_library(alula_mpi MODULE module.cpp)
target_include_directories(alula_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(alula_mpi PRIVATE MPI::MPI_CXX)
set_target_properties(alula_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${folder})
add_dependencies(alula_program alula_mpi)
target_compile_definitions(alula_cli PRIVATE
                           ALULA_MPI_MODULE="${folder}/$<TARGET_FILE_NAME:alula_mpi>")
if(ALULA_INSTALL)
  install(TARGETS alula_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/alula)
endif()
