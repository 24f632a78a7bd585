// The files of the Crazyflie's micro-SD deck: a list of event types, records, and a CRC-32.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "alula/errors.h"
#include "flight/logs/binary.h"
#include "flight/logs/log_builder.h"
#include "flight/logs/readers.h"
#include "formats/bytes.h"
#include "formats/checksum.h"
#include "formats/value.h"

namespace alula::flight::log_reading {
namespace {

constexpr std::size_t kCrcBytes = 4;

struct DeckVariable {
  std::string name;
  const NumberType* type;
  std::size_t offset;  // in the record
};

struct DeckEvent {
  std::vector<DeckVariable> variables;
  std::size_t size = 0;  // of a record, with its id and time
};

class DeckFile {
 public:
  explicit DeckFile(const ByteSource& source) : source_(source), window_(source) {
    read_header();
    has_crc_ = ends_in_crc();
  }

  const std::map<std::uint16_t, DeckEvent>& events() const { return events_; }
  bool has_crc() const { return has_crc_; }

  /// Calls `visit(event, time, record)` for each sound record.
  template <class Visitor>
  Damage walk(Visitor visit) {
    const std::uint64_t end = source_.size() - (has_crc_ ? kCrcBytes : 0);
    Damage damage;
    std::uint64_t skipped = 0;
    for (std::uint64_t offset = first_record_; offset < end;) {
      const std::string_view rest = window_.from(offset, end);
      const DeckEvent* event = event_at(rest);
      if (event == nullptr || !is_sound(*event, rest, skipped > 0)) {
        ++skipped;
        ++offset;
        continue;
      }
      damage.stretches += skipped > 0 ? 1 : 0;
      damage.bytes += std::exchange(skipped, 0);
      visit(*event, time_at(rest), rest.data());
      offset += event->size;
    }
    damage.is_cut_short = !has_crc_ && skipped != kCrcBytes;
    return damage;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw FileError(
        fmt::format("{}: starts like a Crazyflie micro-SD log, but {}", source_.name(), cause));
  }

  void read_header() {
    const std::string_view all = window_.from(0, source_.size()).substr(0, ByteWindow::kReach);
    std::string_view rest = all.substr(1);
    const auto take = [&](std::size_t count) {
      if (count > rest.size()) fail("its header is cut short or damaged");
      return std::exchange(rest, rest.substr(count)).substr(0, count);
    };
    const auto number = [&] { return load_little_endian<std::uint16_t>(take(2).data()); };
    const auto text = [&] {
      const std::string_view taken = take(rest.find('\0'));
      take(1);
      return taken;
    };

    version_ = number();
    if (version_ != 1 && version_ != 2) {
      fail(fmt::format("has version {}; versions 1 and 2 can be read", version_));
    }
    for (int types = number(); types > 0; --types) {
      DeckEvent& event = events_[number()] = {{}, stamp_bytes()};
      text();  // its name
      for (int count = number(); count > 0; --count) {
        const std::string_view entry = text();  // "name(t)"
        const bool has_type = entry.size() > 3 && entry.ends_with(')');
        const NumberType* type = has_type ? number_type(entry[entry.size() - 2]) : nullptr;
        if (type == nullptr) fail("the variable " + in_quotes(entry) + " has no known type");
        event.variables.push_back(
            {std::string(entry.substr(0, entry.size() - 3)), type, event.size});
        event.size += type->size;
      }
      if (event.size > ByteWindow::kReach / 2) fail("its records are too long");
    }
    first_record_ = all.size() - rest.size();
  }

  bool ends_in_crc() {
    if (source_.size() < first_record_ + kCrcBytes) return false;
    const std::uint64_t end = source_.size() - kCrcBytes;
    std::uint32_t crc = 0;
    for (std::uint64_t offset = 0; offset < end;) {
      const std::string_view piece = window_.from(offset, end);
      crc = zlib_crc32(piece, crc);
      offset += piece.size();
    }
    return crc == load_little_endian<std::uint32_t>(window_.from(end, source_.size()).data());
  }

  std::size_t stamp_bytes() const { return version_ == 1 ? 6 : 10; }

  double time_at(std::string_view record) const {
    if (version_ == 1) return load_little_endian<std::uint32_t>(&record[2]) / 1e3;
    return static_cast<double>(load_little_endian<std::uint64_t>(&record[2])) / 1e6;
  }

  const DeckEvent* event_at(std::string_view record) const {
    if (record.size() < stamp_bytes()) return nullptr;
    const auto event = events_.find(load_little_endian<std::uint16_t>(record.data()));
    return event == events_.end() ? nullptr : &event->second;
  }

  /// Without the file's CRC, the next record has to vouch for each.
  bool is_sound(const DeckEvent& event, std::string_view rest, bool follows_damage) const {
    if (event.size > rest.size()) return false;
    if (has_crc_) return true;
    const std::string_view next = rest.substr(event.size);
    if (next.size() < stamp_bytes()) return !follows_damage;
    // Blocks that were never written read as all zeros or all ones, and either may be an id.
    constexpr double kLongestUptime = 4e6;
    if (event_at(next) == nullptr || time_at(next) == 0 || time_at(next) > kLongestUptime) {
      return false;
    }
    const double step = time_at(next) - time_at(rest);
    return !follows_damage || (step > 0 && step < 1);
  }

  const ByteSource& source_;
  ByteWindow window_;
  int version_ = 0;
  std::map<std::uint16_t, DeckEvent> events_;
  std::uint64_t first_record_ = 0;
  bool has_crc_ = false;
};

/// Reads one signal from the event type that has it most often.
class DeckSignal {
 public:
  DeckSignal(Signal signal, std::vector<std::string_view> names, double per_unit)
      : signal_(signal), names_(std::move(names)), per_unit_(per_unit) {}

  void consider(const DeckEvent& event, std::size_t records) {
    if (records <= records_) return;
    std::vector<const DeckVariable*> found;
    for (const std::string_view name : names_) {
      const auto variable = std::ranges::find(event.variables, name, &DeckVariable::name);
      if (variable == event.variables.end()) return;
      found.push_back(&*variable);
    }
    event_ = &event;
    records_ = records;
    variables_ = std::move(found);
  }

  void add_to(LogBuilder& builder, const DeckEvent& event, double time, const char* record) const {
    if (&event != event_) return;
    std::array<double, 4> values{};
    for (std::size_t k = 0; k < variables_.size(); ++k) {
      values[k] = variables_[k]->type->load(record + variables_[k]->offset) / per_unit_;
      if (signal_ == kMotors && (values[k] < 0 || values[k] > 1)) values[k] = NAN;
    }
    builder.add(signal_, time, values);
  }

  void note_absence(std::vector<std::string>& notes) const {
    if (event_ != nullptr) return;
    notes.push_back(fmt::format("The log has no records with {}.", fmt::join(names_, ", ")));
  }

 private:
  Signal signal_;
  std::vector<std::string_view> names_;
  double per_unit_;  // what the log has for 1 in SI
  const DeckEvent* event_ = nullptr;
  std::size_t records_ = 0;
  std::vector<const DeckVariable*> variables_;
};

}  // namespace

FlightLog read_crazyflie_log(const ByteSource& source) {
  DeckFile file(source);
  std::map<const DeckEvent*, std::size_t> records;
  const Damage damage =
      file.walk([&](const DeckEvent& event, double, const char*) { ++records[&event]; });

  std::array signals = {
      DeckSignal(kMotors, {"motor.m1", "motor.m2", "motor.m3", "motor.m4"}, 65535),
      DeckSignal(kGyro, {"gyro.x", "gyro.y", "gyro.z"}, 180 / std::numbers::pi),
      DeckSignal(kAccelerometer, {"acc.x", "acc.y", "acc.z"}, 1 / 9.81)};
  for (const auto& [id, event] : file.events()) {
    for (DeckSignal& signal : signals) signal.consider(event, records[&event]);
  }
  LogBuilder builder(4);
  file.walk([&](const DeckEvent& event, double time, const char* record) {
    for (const DeckSignal& signal : signals) signal.add_to(builder, event, time, record);
  });

  FlightLog log;
  damage.add_to(log.notes);
  if (!file.has_crc() && !damage.is_cut_short) {
    log.notes.emplace_back("The log's checksum does not match, so some values may be damaged.");
  }
  for (const DeckSignal& signal : signals) signal.note_absence(log.notes);
  builder.finish(log);
  log.advice =
      "In config.txt on the micro-SD card, list acc.x, acc.y, acc.z, gyro.x, gyro.y, gyro.z and "
      "motor.m1 to motor.m4 under on:fixedFrequency, at 500 Hz or more.";
  return log;
}

}  // namespace alula::flight::log_reading
