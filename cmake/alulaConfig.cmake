# The library is static, so a program links what it uses. Its headers include none of these.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Iconv)
find_dependency(hwy CONFIG)
find_dependency(fmt CONFIG)
find_dependency(tomlplusplus CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/alulaTargets.cmake)
