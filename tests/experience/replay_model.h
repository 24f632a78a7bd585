#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "experience/replay_sampler.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"

namespace alula::test {

struct Traffic {
  int lanes = 1;
  int capacity = 100;
  int shortest_episode = 1;
  int longest_episode = 10;
  bool skips = false;
  bool shares_observation = false;
};

/// Feeds a buffer with random episodes, and remembers everything in a plain list. Each observation
/// holds its own place in that list, so a sampled row says where it came from.
class ReplayModel {
 public:
  /// An observation, and the step taken from it if there was one.
  struct Moment {
    int previous = -1;  // within the episode
    int next = -1;
    bool is_terminal = false;
    int lane = 0;
    int order = 0;  // within the lane
  };

  static float action(int id) { return static_cast<float>(id) + 0.5F; }
  static float reward(int id) { return static_cast<float>(id % 13) - 5; }

  ReplayModel(const Traffic& traffic, Random random)
      : problem{traffic.lanes,
                1,
                2,
                traffic.shares_observation ? 2 : 5,
                2,
                traffic.shares_observation},
        buffer(problem, traffic.capacity, resources),
        traffic_(traffic),
        random_(random),
        lanes_(traffic.lanes),
        steps_left_(traffic.lanes) {
    buffer.initialize();
  }

  void add_steps(int count) {
    for (int i = 0; i < count; ++i) add_step();
  }

  const Moment& operator[](int id) const { return moments_.at(id); }

  /// A lane keeps one observation more than its share of the capacity.
  bool is_kept(int id) const {
    const int newer = static_cast<int>(lanes_[(*this)[id].lane].size()) - 1 - (*this)[id].order;
    return newer <= ceil_div(traffic_.capacity, traffic_.lanes);
  }

  std::set<int> kept_steps() const {
    std::set<int> ids;
    for (int id = 1; id < static_cast<int>(moments_.size()); ++id) {
      if (is_kept(id) && moments_[id].next >= 0) ids.insert(id);
    }
    return ids;
  }

  std::set<int> kept_starts() const {
    std::set<int> ids = kept_steps();
    std::erase_if(ids, [&](int id) { return moments_[id].previous >= 0; });
    return ids;
  }

  /// Element c of an observation is its id + c / 8; what the critic alone sees is negated.
  static void encode(int id, float sign, Matrix rows, int row) {
    for (int c = 0; c < rows.cols; ++c) {
      rows(row, c) = sign * (static_cast<float>(id) + static_cast<float>(c) / 8);
    }
  }

  OwnResources resources;
  Problem problem;
  ReplayBuffer buffer;

 private:
  int new_moment(int lane, int previous) {
    const int id = static_cast<int>(moments_.size());
    moments_.push_back({previous, -1, false, lane, static_cast<int>(lanes_[lane].size())});
    lanes_[lane].push_back(id);
    return id;
  }

  Outcome advance(int lane) {
    if (steps_left_[lane] == 0) {
      const bool may_skip = traffic_.skips && moments_.size() > 1;
      if (may_skip && random_.below(2) == 0) return Outcome::kSkipped;
      steps_left_[lane] = traffic_.shortest_episode +
                          random_.below(traffic_.longest_episode - traffic_.shortest_episode + 1);
      new_moment(lane, -1);
    }
    const int id = lanes_[lane].back();
    const int next = new_moment(lane, id);
    moments_[id].next = next;
    if (--steps_left_[lane] > 0) return Outcome::kRunning;
    // A restart shows only in the next step's start mark.
    constexpr Outcome kEnds[] = {Outcome::kTerminated, Outcome::kTruncated, Outcome::kRunning};
    const Outcome outcome = kEnds[random_.below(3)];
    moments_[id].is_terminal = outcome == Outcome::kTerminated;
    return outcome;
  }

  void add_step() {
    const int lanes = traffic_.lanes;
    const float critic_sign = problem.shares_observation ? 1 : -1;
    const GuardedMatrix actor(2 * lanes, problem.actor_observation);  // then the successors
    const GuardedMatrix critic(2 * lanes, problem.critic_observation);
    const GuardedMatrix actions(lanes, problem.action);
    std::vector<float> rewards(lanes);
    std::vector<Outcome> outcomes(lanes);
    std::vector<std::uint8_t> starts(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      starts[lane] = steps_left_[lane] == 0 ? 1 : 0;
      outcomes[lane] = advance(lane);
      if (outcomes[lane] == Outcome::kSkipped) continue;
      const int next = lanes_[lane].back();
      const int id = moments_[next].previous;
      for (const auto& [which, row] : {std::pair{id, lane}, {next, lanes + lane}}) {
        encode(which, 1, actor.view(), row);
        encode(which, critic_sign, critic.view(), row);
      }
      fill(actions.view().row_range(lane, 1), action(id));
      rewards[lane] = reward(id);
    }
    const Observations before{
        {actor.view().top(lanes), {}, starts}, {critic.view().top(lanes), {}, starts}, {}, {}};
    buffer.add({before, actions.view(), rewards, outcomes, actor.view().row_range(lanes, lanes),
                critic.view().row_range(lanes, lanes), OutcomeCounts(outcomes)});
  }

  Traffic traffic_;
  Random random_;
  std::vector<Moment> moments_ = std::vector<Moment>(1);  // id 0 is padding
  std::vector<std::vector<int>> lanes_;
  std::vector<int> steps_left_;
};

}  // namespace alula::test
