#include "flight/logs/ulog.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "alula/errors.h"
#include "formats/bytes.h"

namespace alula::flight::log_reading {
namespace {

constexpr std::size_t kUlogHeaderBytes = 16;
constexpr std::size_t kMessageHeaderBytes = 3;
constexpr std::size_t kLargestPayload = 65535;

std::size_t load_uint16(std::string_view bytes) {
  return load_little_endian<std::uint16_t>(bytes.data());
}

/// The text before the first `separator`, which `text` loses along with that.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

class UlogFormats {
 public:
  /// From "name:type field;type[count] field;".
  void define(std::string_view text) {
    const std::string name(take_until(text, ':'));
    const auto [entry, is_new] = entries_.try_emplace(name);
    if (!is_new) return;
    entry->second.format.name = name;
    while (!text.empty()) {
      std::string_view field_name = take_until(text, ';');
      std::string_view type = take_until(field_name, ' ');
      if (type.empty()) continue;
      UlogField field{std::string(field_name), std::string(take_until(type, '['))};
      std::from_chars(type.data(), type.data() + type.size(), field.count);
      field.type = number_type(field.type_name);
      entry->second.format.fields.push_back(std::move(field));
    }
  }

  /// With its offsets and sizes. Null if it is unknown, too large, or nested without end.
  const UlogFormat* laid_out(std::string_view name, int depth = 0) {
    constexpr int kDeepestNesting = 32;
    const auto found = entries_.find(name);
    if (found == entries_.end() || depth > kDeepestNesting) return nullptr;
    Entry& entry = found->second;
    if (!std::exchange(entry.is_tried, true)) entry.is_sound = lay_out(entry.format, depth);
    return entry.is_sound ? &entry.format : nullptr;
  }

 private:
  struct Entry {
    UlogFormat format;
    bool is_tried = false;
    bool is_sound = false;
  };

  bool lay_out(UlogFormat& format, int depth) {
    for (UlogField& field : format.fields) {
      const UlogFormat* nested = field.type ? nullptr : laid_out(field.type_name, depth + 1);
      if ((!field.type && !nested) || field.count > kLargestPayload) return false;
      field.offset = format.size;
      format.size += field.count * (nested ? nested->size : field.type->size);
      if (format.size > kLargestPayload) return false;
      if (!field.name.starts_with("_padding")) format.unpadded_size = format.size;
    }
    return true;
  }

  std::map<std::string, Entry, std::less<>> entries_;
};

class UlogWalk {
 public:
  UlogWalk(const ByteSource& source, const UlogVisitor& visitor)
      : source_(source), visitor_(visitor), window_(source) {}

  UlogLosses run() {
    std::uint64_t start = kUlogHeaderBytes;
    for (const std::uint64_t end : read_section_ends()) walk(std::exchange(start, end), end);
    return losses_;
  }

 private:
  enum class Verdict { kSound, kUnknown, kCut, kDamaged };

  struct Subscription {
    const UlogFormat* format = nullptr;
    int instance = 0;
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw FileError(fmt::format("{}: {}", source_.name(), cause));
  }

  /// Data that was appended, as after a crash, may start in the middle of a message.
  std::vector<std::uint64_t> read_section_ends() {
    constexpr std::size_t kFlagBytes = 40;
    const std::string_view start = window_.from(0, source_.size());
    if (start.starts_with("ULogEnc")) fail("the ULog is encrypted; decrypt it first");
    if (start.size() < kUlogHeaderBytes || !start.starts_with("ULog\x01\x12\x35")) {
      fail("the ULog's header is cut short or damaged");
    }
    std::vector<std::uint64_t> ends;
    const std::string_view first = start.substr(kUlogHeaderBytes);
    if (first.size() >= kMessageHeaderBytes + kFlagBytes && first[2] == 'B') {
      const auto word = [&](std::size_t index) {
        return load_little_endian<std::uint64_t>(&first[kMessageHeaderBytes + 8 * index]);
      };
      const std::uint64_t incompatible = word(1);
      if (incompatible > 1) {
        fail(fmt::format("the ULog is damaged, or needs a newer reader (incompatible flags {:#x})",
                         incompatible));
      }
      for (std::size_t i = 2; incompatible == 1 && i < 5; ++i) {
        if (word(i) > kUlogHeaderBytes && word(i) < source_.size()) ends.push_back(word(i));
      }
    }
    ends.push_back(source_.size());
    std::ranges::sort(ends);
    return ends;
  }

  void walk(std::uint64_t offset, std::uint64_t end) {
    std::uint64_t skipped = 0;
    while (offset < end) {
      const std::string_view rest = window_.from(offset, end);
      if (!is_acceptable(rest, skipped > 0)) {
        ++skipped;
        ++offset;
        continue;
      }
      losses_.damage.stretches += skipped > 0 ? 1 : 0;
      losses_.damage.bytes += std::exchange(skipped, 0);
      const std::string_view payload = rest.substr(kMessageHeaderBytes, load_uint16(rest));
      if (is_well_formed(rest[2], payload)) handle(rest[2], payload);
      offset += kMessageHeaderBytes + payload.size();
    }
    losses_.damage.is_cut_short |= skipped > 0;
  }

  /// Messages have no checksum, so the next one has to vouch for data and for anything doubtful.
  bool is_acceptable(std::string_view rest, bool follows_damage) const {
    const Verdict verdict = judge(rest);
    if (verdict == Verdict::kSound && !follows_damage && rest[2] != 'D') return true;
    if (verdict != Verdict::kSound && (verdict != Verdict::kUnknown || follows_damage))
      return false;
    constexpr int kLongestChain = 4;
    for (int i = 0; i < kLongestChain; ++i) {
      rest.remove_prefix(kMessageHeaderBytes + load_uint16(rest));
      const Verdict next = judge(rest);
      if (next != Verdict::kUnknown) return next != Verdict::kDamaged;
    }
    return true;
  }

  Verdict judge(std::string_view rest) const {
    if (rest.size() < kMessageHeaderBytes) return Verdict::kCut;
    if (rest[2] < 'A' || rest[2] > 'Z') return Verdict::kDamaged;
    const std::string_view payload = rest.substr(kMessageHeaderBytes, load_uint16(rest));
    if (payload.size() < load_uint16(rest)) return Verdict::kCut;
    return is_well_formed(rest[2], payload) ? Verdict::kSound : Verdict::kUnknown;
  }

  static bool starts_as_text(std::string_view bytes) {
    return !bytes.empty() && std::ranges::all_of(bytes.substr(0, 32), [](char letter) {
      return letter >= ' ' && letter <= '~';
    });
  }

  /// "type name", after its length. Empty if there is none.
  static std::string_view key_of(std::string_view payload) {
    const std::size_t size = payload.empty() ? 0 : static_cast<std::uint8_t>(payload[0]);
    return size < payload.size() ? payload.substr(1, size) : "";
  }

  bool is_well_formed(char type, std::string_view payload) const {
    if (payload.size() < 2) return false;
    switch (type) {
      case 'D': {
        const std::size_t id = load_uint16(payload);
        const UlogFormat* format = id < subscriptions_.size() ? subscriptions_[id].format : nullptr;
        const std::size_t size = payload.size() - 2;
        return format != nullptr && size >= format->unpadded_size && size <= format->size;
      }
      case 'A':
        return payload.size() > 3 && starts_as_text(payload.substr(3));
      case 'F':
        return starts_as_text(payload);
      case 'I':
      case 'P':
        return starts_as_text(key_of(payload));
      case 'M':
      case 'Q':
        return starts_as_text(key_of(payload.substr(1)));
      case 'C':
      case 'L':
        return payload[0] >= '0' && payload[0] <= '7';
      case 'O':
      case 'R':
        return payload.size() == 2;
      case 'S':
        return payload.size() == 8;
      default:
        return false;
    }
  }

  void handle(char type, std::string_view payload) {
    constexpr std::size_t kMostFormatBytes = 2'000'000;  // twenty times what PX4 writes
    if (type == 'D') {
      const Subscription& subscription = subscriptions_[load_uint16(payload)];
      visitor_.data(*subscription.format, subscription.instance, payload.data() + 2);
    } else if (type == 'F') {
      format_bytes_ += payload.size();
      if (format_bytes_ > kMostFormatBytes) fail("the ULog defines more than 2 MB of formats");
      formats_.define(payload);
    } else if (type == 'A') {
      const std::size_t id = load_uint16(payload.substr(1));
      subscriptions_.resize(std::max(subscriptions_.size(), id + 1));
      subscriptions_[id] = {formats_.laid_out(payload.substr(3)),
                            static_cast<std::uint8_t>(payload[0])};
    } else if (type == 'P') {
      std::string_view name = key_of(payload);
      const std::string_view value = payload.substr(1 + name.size());
      const NumberType* number = number_type(take_until(name, ' '));
      if (number != nullptr && number->size == value.size()) {
        visitor_.parameter(name, number->load(value.data()));
      }
    } else if (type == 'O') {
      ++losses_.dropouts;
      losses_.dropout_seconds += static_cast<double>(load_uint16(payload)) / 1e3;
    }
  }

  const ByteSource& source_;
  const UlogVisitor& visitor_;
  ByteWindow window_;
  UlogFormats formats_;
  std::size_t format_bytes_ = 0;
  std::vector<Subscription> subscriptions_;  // by id
  UlogLosses losses_;
};

}  // namespace

const UlogField* UlogFormat::numbers(std::string_view field_name, std::size_t count) const {
  const auto field = std::ranges::find(fields, field_name, &UlogField::name);
  return field != fields.end() && field->type && field->count >= count ? &*field : nullptr;
}

UlogLosses walk_ulog(const ByteSource& source, const UlogVisitor& visitor) {
  return UlogWalk(source, visitor).run();
}

}  // namespace alula::flight::log_reading
