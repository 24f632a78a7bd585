#include "alula/version.h"

namespace alula {

std::string_view version() { return ALULA_VERSION; }

}  // namespace alula
