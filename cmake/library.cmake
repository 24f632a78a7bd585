# The target `alula`. Most of its compile time would go into reading the same headers and optimising
# code that runs once, so with CMAKE_UNITY_BUILD a folder is one unit, and cold code gets -O1.

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     presets/*.toml src/*)
list(FILTER embedded_files INCLUDE REGEX "^presets/|/templates/")
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded_files}"
          -DOUTPUT=embedded.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${embedded_files}
  COMMENT "Embedding presets and templates"
  VERBATIM)
set_source_files_properties(${PROJECT_BINARY_DIR}/embedded.cpp PROPERTIES
                            COMPILE_OPTIONS -Wno-overlength-strings)
set_source_files_properties(src/core/version.cpp src/mcu/recipe.cpp PROPERTIES
                            COMPILE_DEFINITIONS ALULA_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE alula_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cpp)
list(REMOVE_ITEM alula_sources src/os/mpi/module.cpp)  # Loaded at run time.

# cuda.cmake compiles these, and then also all files that have kernels.
set(cuda_sources ${alula_sources})
list(FILTER cuda_sources INCLUDE REGEX "^src/ops/cuda/")
set(kernel_sources ${alula_sources})
list(FILTER kernel_sources INCLUDE REGEX "^src/(ops/portable|model|experience|algorithms|run/resident)")
list(REMOVE_ITEM alula_sources ${cuda_sources})
if(ALULA_CUDA)
  list(REMOVE_ITEM alula_sources ${kernel_sources})
endif()

# All that runs once per step or update.
set(hot "^src/(ops|model|experience|algorithms|mcu|core|os/parallel|formats/checksum|policy/(policy\\.|backend)"
        "|trace/interpreter|tasks/(simulation|pendulum|mountain_car|recall|bottleneck)"
        "|flight/((quadrotor|multirotor)/starts|identify/fit_(rows|regression))"
        "|run/(collect|rank_group|resident|trainer|env_checks|teaching))")
string(JOIN "" hot ${hot})
foreach(source IN LISTS alula_sources)
  string(REGEX MATCH "^src/([a-z]+)" folder ${source})
  set(unit ${CMAKE_MATCH_1})
  if(source MATCHES "${hot}")
    list(APPEND hot_sources ${source})
    if(source MATCHES "^src/(model|experience|algorithms|mcu)")
      set(unit learner)
    elseif(source MATCHES "^src/(ops|trace)")
      continue()  # Highway includes each of these once per instruction set.
    elseif(NOT source MATCHES "^src/(tasks|flight)")
      set(unit stepping)
    endif()
  else()
    list(APPEND cold_sources ${source})
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()

add_library(alula_cold OBJECT ${cold_sources} ${PROJECT_BINARY_DIR}/embedded.cpp)
target_compile_options(alula_cold PRIVATE ${cold_options})
add_library(alula STATIC ${hot_sources} $<TARGET_OBJECTS:alula_cold>)
add_library(alula::alula ALIAS alula)
foreach(target alula alula_cold)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  # Position-independent code would otherwise call its own functions through a table.
  target_compile_options(${target} PRIVATE
                         "$<$<PLATFORM_ID:Linux>:-fno-semantic-interposition;-fno-plt>")
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  target_include_directories(${target} SYSTEM PRIVATE ${xxHash_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE hwy::hwy fmt::fmt tomlplusplus::tomlplusplus
                        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> Threads::Threads
                        ${CMAKE_DL_LIBS} Iconv::Iconv)
endforeach()
