execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind. Install it with:\n"
                      "  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(alula_python NB_SUPPRESS_WARNINGS ${binding_sources})
# Our warnings are for our code.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF)
set_target_properties(alula_python PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set(package ${PROJECT_BINARY_DIR}/python/alula)
set_target_properties(alula_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(alula_python PRIVATE alula_cli)
if(NOT APPLE)
  # Other modules in the process may hold other versions of the libraries that we use.
  target_link_options(alula_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  set_target_properties(alula_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS alula_python LIBRARY DESTINATION alula)
  # A wheel holds these libraries' code, so it carries their licences.
  set(licences ${SKBUILD_METADATA_DIR}/licenses)
  foreach(library libhwy-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libxxhash-dev
                  libcli11-dev)
    install(FILES /usr/share/doc/${library}/copyright DESTINATION ${licences} RENAME ${library}
            OPTIONAL)
  endforeach()
else()
  # With links to the sources beside the module, PYTHONPATH=build/python is the whole package.
  file(MAKE_DIRECTORY ${package})
  file(GLOB package_files CONFIGURE_DEPENDS alula/*.py alula/*.pyi alula/py.typed)
  foreach(source IN LISTS package_files)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
