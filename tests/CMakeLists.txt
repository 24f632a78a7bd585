# Tests of one folder may well use the same names.
set(CMAKE_UNITY_BUILD OFF)

set(tests_folder ${PROJECT_SOURCE_DIR}/tests)

function(alula_test_program program)
  add_executable(${program} ${ARGN})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${program} PRIVATE ALULA_TESTS_DIR="${tests_folder}")
  # Optimising GoogleTest's macros takes far longer than it saves.
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE alula GTest::gtest_main GTest::gmock fmt::fmt
                                           nlohmann_json::nlohmann_json)
endfunction()

if(ALULA_CUDA)
  add_subdirectory(cuda)
endif()

# One program per folder: test_ops, test_formats, ...
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "^cuda/")
foreach(source IN LISTS test_sources)
  string(REGEX MATCH "^[^/]+" folder ${source})
  set(program test_${folder})
  if(NOT TARGET ${program})
    alula_test_program(${program})
    add_test(NAME ${folder} COMMAND ${program})
  endif()
  target_sources(${program} PRIVATE ${source})
endforeach()

foreach(program IN ITEMS quadrotor_trace dump_flight_log)
  add_executable(${program} flight/${program}.cpp)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${program} PRIVATE alula fmt::fmt)
endforeach()

target_link_libraries(test_deploy PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(test_flight PRIVATE ${CMAKE_DL_LIBS})

# Writes the policies that tests/deploy/test_*.py export.
add_executable(write_export_samples deploy/write_export_samples.cpp)
target_include_directories(write_export_samples PRIVATE ${PROJECT_SOURCE_DIR}/src .)
target_compile_definitions(write_export_samples PRIVATE
                           ALULA_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(write_export_samples PRIVATE -O0)
target_link_libraries(write_export_samples PRIVATE alula nlohmann_json::nlohmann_json)

# A user's program from the first release, which sees only the public headers.
add_executable(released_example samples/v0.1/custom_env/main.cpp)
target_link_libraries(released_example PRIVATE alula::alula)
add_test(NAME released_example COMMAND released_example)

# For tests/cli/test_own_program.py.
if(TARGET alula::program)
  foreach(example IN ITEMS oven crane)
    add_executable(${example} ${PROJECT_SOURCE_DIR}/examples/custom_env/${example}.cpp)
    target_link_libraries(${example} PRIVATE alula::program)
  endforeach()
endif()

# For tests/mcu/test_emulated_board.py.
include(${PROJECT_SOURCE_DIR}/cmake/freestanding.cmake)
alula_add_learner(learner_on_host)
