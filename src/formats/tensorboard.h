#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

// The records of a TensorBoard event file. `wall_time` is in seconds since 1970.

namespace alula {

/// What a file starts with.
std::string version_record(double wall_time);

std::string scalars_record(double wall_time, std::int64_t step,
                           const std::map<std::string, double>& scalars);

/// How many bytes at the start of a file of ours are whole records of steps up to `last_step`.
std::size_t size_of_records_up_to(std::string_view file, std::int64_t last_step);

}  // namespace alula
