#include "experiment/packed_equations.h"

#include <algorithm>
#include <set>

#include "tasks/env_buffers.h"

namespace alula {
namespace {

constexpr int kFullStarts = 448;
constexpr int kEasierStarts = 64;

trace::ProgramView view_of(const trace::Program& program) {
  trace::ProgramView view{{}, program.instructions, program.runs, {}};
  std::ranges::copy(program.loads, view.loads.begin());
  std::ranges::copy(program.stores, view.stores.begin());
  return view;
}

}  // namespace

PackedEquations::PackedEquations(Simulated& task, const Settings& settings, bool with_privileged)
    : easier_starts_(settings.curriculum_fraction > 0 ? kEasierStarts : 0) {
  const auto& [step, observe, observe_both, backward] = *task.programs();
  programs_ = {step, with_privileged ? observe_both : observe, backward};
  drop_unused_rows(task.state().rows);
  draw_starts(task, Random(settings.seed, "starts").bits());
}

void PackedEquations::drop_unused_rows(int count) {
  const auto for_each_row = [&](const auto& visit) {
    for (trace::Program& program : programs_) {
      for (trace::Program::Moves* moves : {&program.loads, &program.stores}) {
        for (const trace::PortName port : {trace::kState, trace::kStateGradient}) {
          for (trace::Program::Move& move : moves->at(port)) visit(move.row);
        }
      }
    }
  };
  std::set<int> used;
  for (int row = count - trace::StateRows::kOwnRows; row < count; ++row) used.insert(row);
  for_each_row([&](std::uint32_t row) { used.insert(static_cast<int>(row)); });
  rows_.assign(used.begin(), used.end());
  for_each_row([&](std::uint32_t& row) {
    row = std::ranges::lower_bound(rows_, static_cast<int>(row)) - rows_.begin();
  });
}

void PackedEquations::draw_starts(Simulated& task, std::uint64_t seed) {
  EnvBuffers shown(task);
  shown.reset(task, seed);
  const Matrix column = task.state().col_range(0, 1);
  for (int i = 0; i < easier_starts_ + kFullStarts; ++i) {
    task.set_difficulty(i < easier_starts_ ? static_cast<float>(i) / kEasierStarts : 1);
    task.replace_episode(0, column, std::span(shown.metrics).first(task.spec().metrics.size()));
    for (const int row : rows_) starts_.push_back(column(row, 0));
  }
}

mcu::Recipe::Equations PackedEquations::view() const {
  const auto& [step, observe, backward] = programs_;
  return {view_of(step),
          view_of(observe),
          view_of(backward),
          static_cast<int>(rows_.size()),
          std::max({step.slots, observe.slots, backward.slots}),
          starts_,
          easier_starts_};
}

}  // namespace alula
