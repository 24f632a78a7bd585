cmake_minimum_required(VERSION 3.25)
project(alula VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_package(hwy REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno)

file(GLOB_RECURSE alula_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(alula STATIC ${alula_sources})
add_library(alula::alula ALIAS alula)
target_include_directories(alula PUBLIC include PRIVATE src)
target_link_libraries(alula PRIVATE hwy::hwy fmt::fmt tomlplusplus::tomlplusplus
                                    nlohmann_json::nlohmann_json Threads::Threads)

enable_testing()
add_subdirectory(tests)
