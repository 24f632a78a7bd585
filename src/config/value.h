#pragma once

// Moved: include "io/value.h" instead.
#include "io/value.h"
