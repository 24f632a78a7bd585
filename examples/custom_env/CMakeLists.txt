cmake_minimum_required(VERSION 3.25)
project(custom_env LANGUAGES CXX)

find_package(alula REQUIRED)

add_executable(custom_env main.cpp)
target_link_libraries(custom_env PRIVATE alula::alula)

add_executable(oven oven.cpp)
target_link_libraries(oven PRIVATE alula::program)

add_executable(crane crane.cpp)
target_link_libraries(crane PRIVATE alula::program)
