#include "flight/identify/fit_blocks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/statistics.h"

namespace alula::flight::fitting {
namespace {

constexpr double kSlotSeconds = 0.125;
constexpr std::size_t kSlotsPerBlock = 16;
constexpr std::size_t kFewestSlots = 5;
constexpr std::size_t kSlotsAroundContact = 3;
constexpr std::size_t kSlotsAfterDropout = 2;  // until the rotors' speeds are known again
constexpr double kLeastCommand = 0.04;
constexpr double kLeastHoverCommand = 0.12;
constexpr double kImpact = 6 * kGravity;

/// Means over an eighth of a second.
struct Slot {
  double start = 0;
  double command = 0;
  PerChannel<double> sensed{};
  double sideways = 0;  // the acceleration in the rotors' plane
  bool is_whole = false;
  bool has_impact = false;
  bool is_steered = false;  // some command changes
  bool is_still = false;
};

/// One series' samples within a slot.
class Reader {
 public:
  explicit Reader(const Series& series)
      : series_(series), longest_gap_(std::clamp(3.5 * usual_period(series), 0.015, 0.045)) {}

  /// False if the series does not cover the slot.
  bool move_to(double start) {
    first_ = first_from(series_, start);
    end_ = first_from(series_, start + kSlotSeconds);
    if (first_ == 0 || end_ == series_.size() || first_ == end_) return false;
    for (std::size_t i = first_; i <= end_; ++i) {
      if (series_.times[i] - series_.times[i - 1] > longest_gap_) return false;
    }
    return true;
  }

  std::span<const float> values() const {
    return {series_.at(first_), (end_ - first_) * series_.width};
  }

  double mean(int column) const {
    double sum = 0;
    for (std::size_t i = first_; i < end_; ++i) sum += series_.at(i)[column];
    return sum / static_cast<double>(end_ - first_);
  }

  bool changes() const {
    const std::span<const float> all = values();
    return !std::equal(all.begin(), all.end(), series_.at(first_ - 1));
  }

 private:
  const Series& series_;
  double longest_gap_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

/// A dropout of any length takes up a slot or two, so that a stray time costs nothing.
std::vector<Slot> slots_of(const FlightLog& log) {
  Reader motors(log.motors);
  Reader gyro(log.gyro);
  Reader accelerometer(log.accelerometer);
  std::vector<Slot> slots;
  for (double start = log.gyro.times.front();;) {
    Slot& slot = slots.emplace_back();
    slot.start = start;
    slot.is_whole = motors.move_to(start) && gyro.move_to(start) && accelerometer.move_to(start);
    if (slot.is_whole) {
      for (int m = 0; m < log.motors.width; ++m) slot.command += motors.mean(m) / log.motors.width;
      slot.sensed = {accelerometer.mean(2), gyro.mean(0), gyro.mean(1), gyro.mean(2)};
      slot.sideways = std::hypot(accelerometer.mean(0), accelerometer.mean(1));
      slot.has_impact = std::ranges::any_of(accelerometer.values(),
                                            [](float a) { return std::abs(a) > kImpact; });
      slot.is_steered = motors.changes();
    }
    const double end = start + kSlotSeconds;
    const std::size_t next = first_from(log.gyro, end);
    if (next == log.gyro.size() || end == start) return slots;
    start = slot.is_whole ? end : log.gyro.times[next];
  }
}

PerChannel<double> motion_in(std::span<const Slot> slots) {
  PerChannel<double> motion{};
  for (int c = 0; c < kChannels; ++c) {
    motion[c] = spread_of(slots, [c](const Slot& slot) { return slot.sensed[c]; });
  }
  return motion;
}

void mark_still(std::span<Slot> slots) {
  constexpr std::size_t kWindow = 4;
  for (std::size_t first = 0; first + kWindow <= slots.size(); ++first) {
    const std::span<Slot> window = slots.subspan(first, kWindow);
    const auto [thrust, roll, pitch, yaw] = motion_in(window);
    if (thrust > 0.15 || std::max({roll, pitch, yaw}) > 0.008) continue;
    for (Slot& slot : window) slot.is_still = true;
  }
}

bool could_fly(const Slot& slot) {
  return slot.is_whole && !slot.has_impact && slot.command > kLeastCommand &&
         slot.sideways < 0.7 * kGravity;
}

/// A median over the slots that move under control, or 0 if there are too few. High commands count
/// for more, since a vehicle may be carried about at idle for longer than it flies.
double rough_hover_command(std::span<const Slot> slots) {
  std::vector<double> levels;
  for (const Slot& slot : slots) {
    const double load = slot.sensed[kThrust] / kGravity;
    if (!could_fly(slot) || slot.is_still || !slot.is_steered || load < 0.5) continue;
    const double level = slot.command / std::sqrt(load);
    if (level > kLeastHoverCommand) levels.push_back(level);
  }
  if (levels.size() < kSlotsPerBlock) return 0;
  std::ranges::sort(levels);
  double rest = std::inner_product(levels.begin(), levels.end(), levels.begin(), 0.0) / 2;
  for (const double level : levels) {
    rest -= level * level;
    if (rest <= 0) return level;
  }
  return levels.back();
}

/// Whether the rotors can account for the accelerometer, if thrust goes with the command to a power
/// from 1 to 2. What stands still must be right at hover, or else the ground carries part of it.
bool is_carried_by_rotors(const Slot& slot, const Slot& before, double hover) {
  if (slot.is_still) return std::abs(slot.command / hover - 1) < 0.04;
  const double earlier = before.is_whole ? before.command : slot.command;
  const double low = std::min(slot.command, earlier) / hover;
  const double high = std::max(slot.command, earlier) / hover;
  const double load = slot.sensed[kThrust] / kGravity;
  return load < std::max(high, high * high) + 0.3 && load > 0.7 * std::min(low, low * low) - 0.2;
}

std::vector<bool> usable_slots(std::span<const Slot> slots, double hover) {
  std::vector<bool> usable(slots.size(), true);
  const auto leave_out = [&](std::size_t slot, std::size_t before, std::size_t after) {
    const std::size_t end = std::min(slot + after + 1, slots.size());
    for (std::size_t i = slot - std::min(slot, before); i < end; ++i) usable[i] = false;
  };
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i == 0 || !slots[i].is_whole) {
      leave_out(i, 0, kSlotsAfterDropout);
    } else if (!could_fly(slots[i]) || !is_carried_by_rotors(slots[i], slots[i - 1], hover)) {
      leave_out(i, kSlotsAroundContact, kSlotsAroundContact);
    }
  }
  return usable;
}

void cut_into_blocks(const FlightLog& log, std::span<const Slot> run, std::vector<Block>& blocks) {
  if (run.size() < kFewestSlots) return;
  const std::size_t count = (run.size() + kSlotsPerBlock - 1) / kSlotsPerBlock;
  for (std::size_t b = 0; b < count; ++b) {
    const std::size_t first = b * run.size() / count;
    const std::span<const Slot> own = run.subspan(first, (b + 1) * run.size() / count - first);
    double command = 0;
    for (const Slot& slot : own) command += slot.command / static_cast<double>(own.size());
    blocks.push_back(
        {&log, own.front().start, own.back().start + kSlotSeconds, command, motion_in(own)});
  }
}

}  // namespace

std::vector<Block> airborne_blocks(const FlightLog& log) {
  std::vector<Slot> slots = slots_of(log);
  mark_still(slots);
  const double hover = rough_hover_command(slots);
  if (hover == 0) return {};
  const std::vector<bool> usable = usable_slots(slots, hover);
  std::vector<Block> blocks;
  for (std::size_t first = 0, end = 0; end <= slots.size(); ++end) {
    if (end < slots.size() && usable[end]) continue;
    cut_into_blocks(log, std::span(slots).subspan(first, end - first), blocks);
    first = end + 1;
  }
  return blocks;
}

std::vector<Block> liveliest(const std::vector<Block>& blocks, std::size_t count) {
  if (blocks.size() <= count) return blocks;
  PerChannel<std::vector<std::size_t>> ranks;
  for (int c = 0; c < kChannels; ++c) {
    ranks[c].resize(blocks.size());
    std::iota(ranks[c].begin(), ranks[c].end(), 0);
    std::ranges::sort(ranks[c], {}, [&](std::size_t b) { return -blocks[b].motion[c]; });
  }
  std::vector<bool> is_taken(blocks.size());
  for (std::size_t turn = 0, taken = 0; taken < count; ++turn) {
    const std::size_t block = ranks[turn % kChannels][turn / kChannels];
    if (!is_taken[block]) ++taken;
    is_taken[block] = true;
  }
  std::vector<Block> kept;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    if (is_taken[b]) kept.push_back(blocks[b]);
  }
  return kept;
}

double usual_period(const Series& series) {
  std::vector<double> periods;
  const std::size_t stride = series.size() / 4096 + 1;
  for (std::size_t i = 1; i < series.size(); i += stride) {
    periods.push_back(series.times[i] - series.times[i - 1]);
  }
  return quantile_of(std::move(periods), 0.5);
}

std::size_t first_from(const Series& series, double time) {
  return static_cast<std::size_t>(std::ranges::lower_bound(series.times, time) -
                                  series.times.begin());
}

double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return quantile(values, share);
}

}  // namespace alula::flight::fitting
