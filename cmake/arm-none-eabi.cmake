# A toolchain file for a Cortex-M with an FPU. On Debian:
#   apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(ALULA_CPU "-mcpu=cortex-m7 -mfpu=fpv5-d16" CACHE STRING "The processor and its FPU")
set(CMAKE_C_FLAGS_INIT "${ALULA_CPU} -mthumb -mfloat-abi=hard")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
