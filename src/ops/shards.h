#pragma once

#include <array>
#include <string>

#include "alula/state.h"
#include "ops/device.h"

namespace alula {

/// The processes that run the other shards. Every call waits for the same call in all of them.
class Peers {
 public:
  /// There is a row for each shard. Sends those of our own shards, and receives the rest.
  virtual void share(void* rows, std::size_t row_bytes) = 0;

  /// There is a row and a run of columns for each shard. Sends our own rows, and receives the other
  /// rows within our own columns.
  virtual void trade(Matrix rows) = 0;

 protected:
  ~Peers() = default;
};

/// The fixed parts that a batch is split into. Their numbers are always combined in the order of
/// the shards, so no result tells which thread or process ran which.
struct Shards {
  Shards(Device& on, int how_many) : device(on), count(std::max(how_many, 1)), end(count) {}

  /// task(shard), for those of this process.
  template <class Task>
  void each(const Task& task) const {
    if (count == 1) return task(0);
    device.side_by_side(end - first, [&](int index) { task(first + index); });
  }

  void share(void* rows, std::size_t row_bytes) const {
    if (peers != nullptr) peers->share(rows, row_bytes);
  }

  Device& device;
  int count;
  int first = 0;  // this process runs those from here to before `end`
  int end;
  Peers* peers = nullptr;
};

/// A T for each shard, on the device, where each writes its own.
template <class T>
class Board {
 public:
  Board(int count, Arena& memory) : lines_(memory.array<Line>(count)) {}

  constexpr T* operator[](int shard) const { return &lines_[shard].value; }
  void share(const Shards& shards) const { shards.share(lines_.data(), sizeof(Line)); }

  /// For kernels, once it is shared.
  constexpr T total() const {
    T sum = lines_.front().value;
    for (const Line& line : lines_.subspan(1)) add_to(line.value, sum);
    return sum;
  }

 private:
  struct alignas(kCacheLine) Line {
    T value;
  };

  std::span<Line> lines_;
};

/// An object T(shard, arguments...) for each shard; none if they do not fit.
template <class T, class... Arguments>
std::span<T> make_per_shard(int count, Arena& objects, Arguments&... arguments) {
  const std::span<T> all = objects.array<T>(count);
  for (std::size_t i = 0; i < all.size(); ++i) new (&all[i]) T(static_cast<int>(i), arguments...);
  return all;
}

/// Calls list(shard) for each. The names of all but the first get the prefix "shardN.".
template <class List>
void list_per_shard(StateList& state, std::size_t count, const List& list) {
  struct Named {
    const List& list;
    int shard;
    void list_state(StateList& /*state*/) const { list(shard); }
  };
  list(0);
  for (Named named{list, 1}; named.shard < static_cast<int>(count); ++named.shard) {
    state.add("shard" + std::to_string(named.shard), named);
  }
}

}  // namespace alula
