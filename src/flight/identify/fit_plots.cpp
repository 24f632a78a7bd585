#include "flight/identify/fit_plots.h"

#include <algorithm>

namespace alula::flight::fitting {
namespace {

void append_block(const Evidence& evidence, const Model& model, std::size_t block, int channel,
                  FitPlot& plot) {
  const std::vector<Sensed>& sensed = evidence.sensed[block][channel];
  const std::vector<Driven> driven = evidence.driven(block, model.timing())[channel];
  const auto modelled = [&](std::size_t r) {
    return model.modelled(channel, sensed[r], driven[r]);
  };
  double constant = 0;
  for (std::size_t r = 0; r < sensed.size(); ++r) {
    constant += (sensed[r].acceleration - modelled(r)) / static_cast<double>(sensed.size());
  }
  for (std::size_t r = 0; r < sensed.size(); ++r) {
    plot.times.push_back(time_of_row(evidence.blocks[block], r));
    plot.measured.push_back(static_cast<float>(sensed[r].acceleration));
    plot.modelled.push_back(static_cast<float>(modelled(r) + constant));
  }
}

}  // namespace

std::vector<FitPlot> plots_of(const Evidence& evidence, const Model& model) {
  constexpr PerChannel<const char*> kQuantities{
      "Acceleration along z", "Angular acceleration about x", "Angular acceleration about y",
      "Angular acceleration about z"};
  constexpr double kReach = 5;  // s
  const std::vector<Block>& blocks = evidence.blocks;
  std::vector<FitPlot> plots;
  for (int c = 0; c < kChannels; ++c) {
    const Block& middle =
        *std::ranges::max_element(blocks, {}, [&](const Block& block) { return block.motion[c]; });
    FitPlot plot{middle.log->name, kQuantities[c], c == kThrust ? "m/s²" : "rad/s²", {}, {}, {}};
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      if (blocks[b].log == middle.log && std::abs(blocks[b].start - middle.start) < kReach) {
        append_block(evidence, model, b, c, plot);
      }
    }
    plots.push_back(std::move(plot));
  }
  return plots;
}

}  // namespace alula::flight::fitting
