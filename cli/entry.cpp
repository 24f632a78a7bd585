#include "alula/program.h"
#include "program.h"

#ifndef ALULA_MPI_MODULE
#define ALULA_MPI_MODULE ""
#endif

int alula::main(int argc, const char* const* argv) {
  return cli::run(argc, argv, {.mpi_module = ALULA_MPI_MODULE});
}
