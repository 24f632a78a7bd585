#include "flight/logs/binary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/bytes.h"

namespace alula::flight::log_reading {
namespace {

template <class T>
constexpr NumberType stored_as(char letter, std::string_view name) {
  return {letter, name, sizeof(T),
          [](const char* bytes) { return static_cast<double>(load_little_endian<T>(bytes)); }};
}

double load_half_float(const char* bytes) {
  const int bits = load_little_endian<std::uint16_t>(bytes);
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return NAN;
  const double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

constexpr std::array kNumberTypes = {stored_as<std::int8_t>('b', "int8_t"),
                                     stored_as<std::uint8_t>('B', "uint8_t"),
                                     stored_as<std::int16_t>('h', "int16_t"),
                                     stored_as<std::uint16_t>('H', "uint16_t"),
                                     stored_as<std::int32_t>('i', "int32_t"),
                                     stored_as<std::uint32_t>('I', "uint32_t"),
                                     stored_as<std::int64_t>('q', "int64_t"),
                                     stored_as<std::uint64_t>('Q', "uint64_t"),
                                     stored_as<float>('f', "float"),
                                     stored_as<double>('d', "double"),
                                     stored_as<std::uint8_t>('?', "bool"),
                                     stored_as<std::int8_t>('c', "char"),
                                     NumberType{'e', "_Float16", 2, load_half_float}};

}  // namespace

std::string_view ByteWindow::from(std::uint64_t offset, std::uint64_t end) {
  if (offset < start_ || std::min(offset + kReach, end) > start_ + bytes_.size()) {
    start_ = offset;
    bytes_.resize(std::min<std::uint64_t>(8 * kReach, source_.size() - offset));
    source_.read(offset, bytes_);
  }
  return std::string_view(bytes_).substr(offset - start_, end - offset);
}

const NumberType* number_type(char letter) {
  const auto type = std::ranges::find(kNumberTypes, letter, &NumberType::letter);
  return type == kNumberTypes.end() ? nullptr : &*type;
}

const NumberType* number_type(std::string_view name) {
  const auto type = std::ranges::find(kNumberTypes, name, &NumberType::name);
  return type == kNumberTypes.end() ? nullptr : &*type;
}

void Damage::add_to(std::vector<std::string>& notes) const {
  if (stretches > 0) {
    notes.push_back(
        fmt::format("Damaged stretches were skipped: {}, of {} bytes in all.", stretches, bytes));
  }
  if (is_cut_short) {
    notes.emplace_back("The log was cut short, as by a power loss; it was read up to there.");
  }
}

}  // namespace alula::flight::log_reading
