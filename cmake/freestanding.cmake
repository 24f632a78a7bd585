# The library behind <alula/learner.h> alone, which needs no operating system.
function(alula_add_learner target)
  set(src ${PROJECT_SOURCE_DIR}/src)
  file(GLOB learner_sources CONFIGURE_DEPENDS ${src}/ops/portable/*.cpp ${src}/model/*.cpp
       ${src}/experience/*.cpp ${src}/algorithms/*.cpp ${src}/mcu/*.cpp)
  add_library(${target} STATIC ${learner_sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  # xxHash is one header for any processor, but the host's other headers must stay out of reach.
  find_file(ALULA_XXHASH_HEADER xxhash.h REQUIRED NO_CMAKE_FIND_ROOT_PATH
            PATHS /usr/include /usr/local/include /opt/homebrew/include $ENV{CONDA_PREFIX}/include)
  configure_file(${ALULA_XXHASH_HEADER} ${PROJECT_BINARY_DIR}/xxhash/xxhash.h COPYONLY)

  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${src})
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/xxhash)
  target_compile_definitions(${target} PRIVATE ALULA_FREESTANDING NDEBUG
                             ALULA_VERSION="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
                         -ffunction-sections -fdata-sections -ffp-contract=off -fno-math-errno
                         -Wall -Wextra $<$<BOOL:${ALULA_WERROR}>:-Werror>
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi$<SEMICOLON>-Wno-subobject-linkage>)
  # Which drops the code for checkpoints, the only part that would allocate.
  target_link_options(${target} INTERFACE LINKER:--gc-sections)
  target_link_libraries(${target} INTERFACE m)
endfunction()
