# A library, because the Python package and users' programs run the same commands.
file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(alula_cli STATIC ${cli_sources})
add_library(alula::program ALIAS alula_cli)
set_target_properties(alula_cli PROPERTIES EXPORT_NAME program)
target_link_libraries(alula_cli PUBLIC alula PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> fmt::fmt)
# Nothing here is hot, and CLI11 takes three times as long to compile with optimisation.
target_compile_options(alula_cli PRIVATE -O0)
set_target_properties(alula_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

add_executable(alula_program main.cpp)
set_target_properties(alula_program PROPERTIES OUTPUT_NAME alula
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(alula_program PRIVATE alula_cli)
if(ALULA_MPI)
  add_subdirectory(${PROJECT_SOURCE_DIR}/src/os/mpi mpi)
endif()
