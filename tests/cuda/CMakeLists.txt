# test_cuda needs a GPU, or the stand-in in LD_PRELOAD. It also has the tests of other folders that
# are about what is computed and learnt.
set(tests_folder tests)  # from the root of any checkout
file(GLOB cuda_tests CONFIGURE_DEPENDS *_test.cpp)
alula_test_program(test_cuda ${cuda_tests} ../algorithms/reference_test.cpp ../train/atoms_test.cpp
                   ../train/discrete_test.cpp ../train/learning_test.cpp ../train/teaching_test.cpp)
target_compile_definitions(test_cuda PRIVATE ALULA_TEST_DEVICE="cuda")

# The stand-in runs what Clang made of the kernels for the GPU, finished for this processor instead.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(retargeted ${CMAKE_CURRENT_BINARY_DIR}/kernels)
alula_compile_kernels(${retargeted}.gpu.ll -S -emit-llvm --cuda-device-only)
add_custom_command(
  OUTPUT ${retargeted}.o
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/retarget.py ${retargeted}.gpu.ll
          ${retargeted}.ll
  COMMAND ${ALULA_CUDA_CLANG} -c -O1 -fPIC -Wno-override-module
          -fsanitize-coverage=func,inline-bool-flag,trace-loads,trace-stores ${retargeted}.ll -o ${retargeted}.o
  DEPENDS ${retargeted}.gpu.ll stand_in/retarget.py
  VERBATIM)
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(cuda_stand_in SHARED ${stand_in_sources} ${retargeted}.o)
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_options(cuda_stand_in PRIVATE -Wl,-Bsymbolic -Wl,--no-undefined
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in/exports.map)
target_link_libraries(cuda_stand_in PRIVATE ${CMAKE_DL_LIBS})

alula_test_program(test_stand_in stand_in_rules.cpp)
target_link_libraries(test_stand_in PRIVATE cuda_stand_in)
target_include_directories(test_stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_test(NAME stand_in COMMAND test_stand_in)

add_dependencies(test_cuda cuda_stand_in)
foreach(part 0 1)
  add_test(NAME cuda_${part} COMMAND test_cuda WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_property(TEST cuda_${part} PROPERTY ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:cuda_stand_in>
               GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=${part})
endforeach()
