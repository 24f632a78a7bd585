#include "alula/program.h"

int main(int argc, char** argv) { return alula::main(argc, argv); }
