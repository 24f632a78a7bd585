#pragma once

// Moved: include "io/toml_text.h" instead.
#include "config/config_file.h"
#include "io/toml_text.h"
