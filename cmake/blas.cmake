# Only one file sees the CBLAS, so switching it on or off rebuilds little.

find_package(BLAS QUIET)
if(BLAS_LIBRARIES MATCHES "Accelerate")
  set(cblas_header "Accelerate/Accelerate.h")
else()
  if(BLAS_LIBRARIES MATCHES "mkl")
    set(cblas_name mkl_cblas.h)
  else()
    set(cblas_name cblas.h)
  endif()
  find_file(cblas_header ${cblas_name} HINTS $ENV{MKLROOT}/include PATH_SUFFIXES openblas mkl
            NO_CACHE)
endif()
if(NOT BLAS_FOUND OR NOT cblas_header)
  message(FATAL_ERROR "ALULA_BLAS needs a CBLAS. Install one with one of:\n"
                      "  sudo apt-get install libopenblas-dev\n"
                      "  conda install -c conda-forge openblas\n")
endif()

set_source_files_properties(src/ops/cpu/blas.cpp PROPERTIES
                            COMPILE_DEFINITIONS ALULA_CBLAS_HEADER="${cblas_header}")
# By path, so that the installed package need not look for it again.
target_link_libraries(alula PRIVATE ${BLAS_LIBRARIES})
