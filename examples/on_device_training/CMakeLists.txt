cmake_minimum_required(VERSION 3.25)
project(on_device_training C CXX)

add_subdirectory(../.. alula)

add_executable(firmware main.c pendulum.c board.c)
target_include_directories(firmware PRIVATE ${PROJECT_BINARY_DIR})  # for recipe.h
target_compile_definitions(firmware PRIVATE PERIOD=${PERIOD})
target_compile_options(firmware PRIVATE -O2 -Wall -Wextra -Wpedantic)
target_link_libraries(firmware PRIVATE alula::learner)
# As C, and without system calls: a use of the C++ runtime or of a heap would fail to link.
set_target_properties(firmware PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
target_link_options(firmware PRIVATE -nostartfiles --specs=nano.specs -T${PROJECT_SOURCE_DIR}/firmware.ld)
