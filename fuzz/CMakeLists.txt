if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "ALULA_FUZZ needs Clang and its libFuzzer: apt install clang libclang-rt-dev")
endif()

# Coverage of SIMD loops would guide the search nowhere, and Clang takes many minutes to sanitize
# them. The sanitize preset covers them.
foreach(source IN LISTS alula_sources)
  if(source MATCHES "src/ops/cpu/|src/trace/interpreter")
    set(option -fno-sanitize=all)
  else()
    set(option -fsanitize=fuzzer-no-link)
  endif()
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/${source} TARGET_DIRECTORY alula
               APPEND PROPERTY COMPILE_OPTIONS ${option})
endforeach()

add_custom_target(fuzzers)
foreach(reader policy checkpoint config ulog crazyflie csv fit)
  add_executable(fuzz_${reader} ${reader}.cpp)
  target_include_directories(fuzz_${reader} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                    ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${reader} PRIVATE alula fmt::fmt)
  add_dependencies(fuzzers fuzz_${reader})
endforeach()
