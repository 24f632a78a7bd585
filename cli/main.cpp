#include "program.h"

int main(int argc, char** argv) { return alula::cli::run(argc, argv); }
