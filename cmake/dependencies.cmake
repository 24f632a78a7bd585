# Dependencies come from the system. Nothing is downloaded.

set(missing "")

# Notes what apt, Homebrew and conda-forge call a package that was not found.
macro(alula_lacks package apt brew conda)
  string(APPEND missing " ${package}")
  string(APPEND missing_apt " ${apt}")
  string(APPEND missing_brew " ${brew}")
  string(APPEND missing_conda " ${conda}")
endmacro()

macro(alula_find package apt brew conda)
  find_package(${package} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    alula_lacks(${package} "${apt}" "${brew}" "${conda}")
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)  # On Linux, part of the C library.
alula_find(hwy libhwy-dev highway libhwy)
alula_find(fmt libfmt-dev fmt fmt)
alula_find(tomlplusplus libtomlplusplus-dev tomlplusplus tomlplusplus)
alula_find(nlohmann_json nlohmann-json3-dev nlohmann-json nlohmann_json)
find_path(xxHash_INCLUDE_DIR xxhash.h)  # Debian's has no CMake package.
if(NOT xxHash_INCLUDE_DIR)
  alula_lacks(xxHash libxxhash-dev xxhash xxhash)
endif()
if(ALULA_BUILD_PROGRAM OR ALULA_BUILD_PYTHON)
  alula_find(CLI11 libcli11-dev cli11 cli11)
endif()
if(ALULA_BUILD_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    alula_lacks("Python (3.11 or later, with its headers)" python3-dev python python)
  endif()
endif()
if(ALULA_BUILD_TESTS)
  alula_find(GTest "libgtest-dev libgmock-dev" googletest "gtest gmock")
endif()

if(missing)
  message(FATAL_ERROR "Alula needs these libraries:${missing}. Install them with one of:\n"
                      "  sudo apt-get install${missing_apt}\n"
                      "  brew install${missing_brew}\n"
                      "  conda install -c conda-forge${missing_conda}\n")
endif()
