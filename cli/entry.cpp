#include "alula/detail/commands.h"
#include "alula/program.h"

#ifndef ALULA_MPI_MODULE
#define ALULA_MPI_MODULE ""
#endif

int alula::main(int argc, const char* const* argv) {
  return detail::run_program(argc, argv, {.mpi_module = ALULA_MPI_MODULE});
}
