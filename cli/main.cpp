#include "program.h"

#ifndef ALULA_MPI_MODULE
#define ALULA_MPI_MODULE ""
#endif

int main(int argc, char** argv) {
  return alula::cli::run(argc, argv, {.mpi_module = ALULA_MPI_MODULE});
}
