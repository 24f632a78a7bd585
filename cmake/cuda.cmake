# The CUDA back end. Kernels are plain lambdas, which nvcc cannot launch, so Clang compiles the
# files that have them, as one unit: for the host, and to PTX that nvcc then assembles.

find_package(CUDAToolkit 12.8)
find_program(ALULA_CUDA_CLANG NAMES clang++-19 clang++ DOC "Clang 19 or newer, for the kernels")
execute_process(COMMAND ${ALULA_CUDA_CLANG} -dumpversion OUTPUT_VARIABLE clang_version ERROR_QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR clang_version VERSION_LESS 19)
  unset(ALULA_CUDA_CLANG CACHE)
  message(FATAL_ERROR "ALULA_CUDA needs the CUDA toolkit 12.8 or newer, with nvcc on the path or in "
                      "CUDAToolkit_ROOT, and Clang 19 or newer: sudo apt-get install clang-19\n")
endif()
file(REAL_PATH ${CUDAToolkit_NVCC_EXECUTABLE} nvcc)
cmake_path(GET nvcc PARENT_PATH cuda_programs)
find_file(ALULA_LIBDEVICE libdevice.10.bc REQUIRED
          HINTS ${cuda_programs}/.. ${CUDAToolkit_LIBRARY_ROOT} PATH_SUFFIXES nvvm/libdevice)
find_program(ALULA_BIN2C bin2c HINTS ${cuda_programs} ${CUDAToolkit_BIN_DIR} REQUIRED)
set(ALULA_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "GPUs to assemble for. The driver does it for any other from 7.5 on, at the first run")

list(TRANSFORM kernel_sources REPLACE "(.+)" "#include \"${PROJECT_SOURCE_DIR}/\\1\"\n"
     OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
set(kernels ${PROJECT_BINARY_DIR}/cuda/kernels)
file(CONFIGURE OUTPUT ${kernels}.cu CONTENT "${includes}" @ONLY)

# Compiles that unit to `output`, with the flags that follow.
function(alula_compile_kernels output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${ALULA_CUDA_CLANG} -x cuda -std=c++20 -O3 -DNDEBUG -DALULA_CUDA -fPIC -fno-math-errno
            -nocudainc -nocudalib --cuda-gpu-arch=sm_75 --cuda-path=${PROJECT_BINARY_DIR}/cuda
            -Wall -Wextra $<$<BOOL:${ALULA_WERROR}>:-Werror>
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
            -include ops/cuda/prelude.h -MD -MF ${output}.d ${ARGN} ${kernels}.cu -o ${output}
    DEPENDS ${kernels}.cu
    DEPFILE ${output}.d
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

alula_compile_kernels(${kernels}.o -c --cuda-host-only -ffp-contract=off)
alula_compile_kernels(${kernels}.ptx -S --cuda-device-only "-Xclang;-target-feature;-Xclang;+ptx63"
                      "-Xclang;-mlink-builtin-bitcode;-Xclang;${ALULA_LIBDEVICE}")
list(TRANSFORM ALULA_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE codes)
string(JOIN , codes compute_75 ${codes})
add_custom_command(
  OUTPUT ${kernels}_code.cpp
  COMMAND ${nvcc} -fatbin -arch=compute_75 -code=${codes} ${kernels}.ptx -o ${kernels}.fatbin
  COMMAND ${ALULA_BIN2C} --type longlong --padd 0 --name alula_gpu_code ${kernels}.fatbin
          > ${kernels}_code.cpp
  DEPENDS ${kernels}.ptx
  VERBATIM)

target_sources(alula PRIVATE ${kernels}.o ${kernels}_code.cpp ${cuda_sources})
# By path, so that the installed package need not look for them again.
target_link_libraries(alula PRIVATE ${CUDA_cudart_LIBRARY} ${CUDA_cublas_LIBRARY})
target_include_directories(alula SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
