cmake_minimum_required(VERSION 3.25)
project(alula VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Deep reinforcement learning for control, in seconds on a CPU")

option(ALULA_BUILD_PROGRAM "Build the command-line program" ON)
option(ALULA_BUILD_PYTHON "Build the Python package, which includes the program" OFF)
option(ALULA_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ALULA_INSTALL "Install the library, its headers and the program" ${PROJECT_IS_TOP_LEVEL})
option(ALULA_BLAS "Link a CBLAS, for the key blas; BLA_VENDOR picks one" OFF)
option(ALULA_FUZZ "Build the libFuzzer targets; see fuzz/run" OFF)
option(ALULA_WERROR "Treat warnings as errors" OFF)
set(ALULA_MPI AUTO CACHE STRING "Sweeps and runs over MPI ranks: ON, OFF, or AUTO for where MPI is found")
set(ALULA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo" FORCE)
endif()

# conda's GCC comes without a plain `ar`, and the system may have none.
if(NOT CMAKE_AR AND CMAKE_CXX_COMPILER_AR)
  set(CMAKE_AR ${CMAKE_CXX_COMPILER_AR})
  set(CMAKE_RANLIB ${CMAKE_CXX_COMPILER_RANLIB})
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# Whether a multiply and an add are fused must not be the compiler's choice: results would differ.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # A false alarm for "text" + std::string.
endif()
if(CMAKE_UNITY_BUILD)  # GCC takes a source file within a unit for a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(ALULA_WERROR)
  add_compile_options(-Werror)
endif()
if(ALULA_SANITIZE)
  add_compile_options(-fsanitize=${ALULA_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ALULA_SANITIZE})
  # Instrumented std::variant and std::optional set it off falsely; the plain build still has it.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

set(cold_options $<$<NOT:$<CONFIG:Debug>>:-O1>)
include(cmake/library.cmake)
if(ALULA_BLAS)
  include(cmake/blas.cmake)
endif()

if(ALULA_BUILD_PROGRAM OR ALULA_BUILD_PYTHON)
  add_subdirectory(cli)
endif()
if(ALULA_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(ALULA_BUILD_TESTS)
  add_subdirectory(benchmarks)
  enable_testing()
  add_subdirectory(tests)
endif()
if(ALULA_FUZZ)
  add_subdirectory(fuzz)
endif()
if(ALULA_INSTALL)
  include(cmake/install.cmake)
endif()
