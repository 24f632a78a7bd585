#pragma once

#include <optional>
#include <string_view>

namespace alula {

/// A file compiled into the library, by its path in the repository: "presets/pendulum/sac.toml".
/// The build embeds every .toml under presets/ and all in any folder src/*/templates/.
std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace alula
