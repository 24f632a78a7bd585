#include "flight/identify/fit_regression.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "flight/identify/fit_normal_equations.h"

namespace alula::flight::fitting {
namespace {

// Columns: a channel's terms, the slopes by what is shared, and these two.
constexpr int kResidual = int{kTerms} + kShared;
constexpr int kMeasured = kResidual + 1;
constexpr int kColumns = kMeasured + 1;
constexpr int kAllTerms = int{kChannels} * kTerms;

constexpr PerChannel<double> kLeastMotion{0.4, 0.1, 0.1, 0.1};  // m/s² and rad/s
constexpr std::array<double, kShared> kLowest{-7.5, -2, -0.03, -10};
constexpr std::array<double, kShared> kHighest{0, 2, 0.15, 10};
constexpr std::array<double, kShared> kLongestStep{0.7, 0.5, 0.015, 1};
constexpr std::array<double, kShared> kNudge{1e-3, 1e-3, 2e-5, 1e-3};

using Columns = std::array<double, kColumns>;

/// Sums of products of the columns, about their means, for one channel in one block.
struct Products {
  std::array<Columns, kColumns> of{};
  double rows = 0;

  double mean_square(int column) const { return of[column][column] / rows; }
};

using AllProducts = std::vector<PerChannel<Products>>;
using Weights = std::vector<PerChannel<double>>;

std::array<double, kTerms> terms_of(const Sensed& sensed, const Driven& driven, double bend) {
  const auto [damping, coupling, flapping] = sensed.beside;
  return {driven.linear + bend * driven.square,
          damping,
          coupling,
          flapping,
          driven.collective,
          driven.reaction};
}

Products products_of(std::vector<Columns> rows) {
  Products products;
  products.rows = static_cast<double>(rows.size());
  Columns means{};
  for (const Columns& row : rows) {
    for (int i = 0; i < kColumns; ++i) means[i] += row[i] / products.rows;
  }
  for (Columns& row : rows) {
    for (int i = 0; i < kColumns; ++i) row[i] -= means[i];
    for (int i = 0; i < kColumns; ++i) {
      for (int j = 0; j < kColumns; ++j) products.of[i][j] += row[i] * row[j];
    }
  }
  return products;
}

PerChannel<Products> linearise_block(const Evidence& evidence, std::size_t block,
                                     const Model& model, FreeShared free, UsedChannels used) {
  for (int c = 0; c < kChannels; ++c) used[c] = used[c] && evidence.is_lively[block][c];
  if (used.none()) return {};
  const Rows<Driven> driven = evidence.driven(block, model.timing());
  std::array<Model, kShared> nudged;
  std::array<Rows<Driven>, kShared> nudged_driven;
  for (int s = 0; s < kShared; ++s) {
    if (!free[s]) continue;
    nudged[s] = model;
    nudged[s].shared[s] += kNudge[s];
    nudged_driven[s] = s == kBend ? driven : evidence.driven(block, nudged[s].timing());
  }
  PerChannel<Products> products;
  for (int c = 0; c < kChannels; ++c) {
    if (!used[c]) continue;
    std::vector<Columns> rows(driven[c].size());
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const Sensed& sensed = evidence.sensed[block][c][r];
      const double modelled = model.modelled(c, sensed, driven[c][r]);
      std::ranges::copy(terms_of(sensed, driven[c][r], model.shared[kBend]), rows[r].begin());
      for (int s = 0; s < kShared; ++s) {
        if (!free[s]) continue;
        rows[r][kTerms + s] =
            (nudged[s].modelled(c, sensed, nudged_driven[s][c][r]) - modelled) / kNudge[s];
      }
      rows[r][kResidual] = sensed.acceleration - modelled;
      rows[r][kMeasured] = sensed.acceleration;
    }
    products[c] = products_of(std::move(rows));
  }
  return products;
}

/// One over the channel's usual squared residual, or over half of the block's own if that is more.
Weights weights_for(const AllProducts& products) {
  Weights weights(products.size());
  for (int c = 0; c < kChannels; ++c) {
    std::vector<double> residuals;
    for (const PerChannel<Products>& block : products) {
      if (block[c].rows > 0) residuals.push_back(block[c].mean_square(kResidual));
    }
    if (residuals.empty()) continue;
    const double usual = std::max(quantile_of(residuals, 0.5), 1e-8);
    for (std::size_t b = 0; b < products.size(); ++b) {
      if (products[b][c].rows == 0) continue;
      weights[b][c] = 1 / std::max(usual, products[b][c].mean_square(kResidual) / 2);
    }
  }
  return weights;
}

double weighted_squares(const AllProducts& products, const Weights& weights, int channel,
                        int column) {
  double sum = 0;
  for (std::size_t b = 0; b < products.size(); ++b) {
    sum += weights[b][channel] * products[b][channel].of[column][column];
  }
  return sum;
}

double cost_of(const AllProducts& products, const Weights& weights) {
  double sum = 0;
  for (int c = 0; c < kChannels; ++c) sum += weighted_squares(products, weights, c, kResidual);
  return sum;
}

void add_block(NormalEquations& equations, const PerChannel<Products>& block,
               const PerChannel<double>& weights, double sign) {
  for (int c = 0; c < kChannels; ++c) {
    const auto unknown = [&](int column) {
      return column < kTerms ? c * kTerms + column : kAllTerms + column - kTerms;
    };
    for (int i = 0; i < kResidual; ++i) {
      equations.right[unknown(i)] += sign * weights[c] * block[c].of[i][kResidual];
      for (int j = 0; j < kResidual; ++j) {
        equations.left[unknown(i)][unknown(j)] += sign * weights[c] * block[c].of[i][j];
      }
    }
  }
}

NormalEquations equations_of(const AllProducts& products, const Weights& weights) {
  NormalEquations equations(kAllTerms + kShared);
  for (std::size_t b = 0; b < products.size(); ++b)
    add_block(equations, products[b], weights[b], 1);
  return equations;
}

Model moved(Model model, const std::vector<double>& step, double share) {
  for (int i = 0; i < kAllTerms; ++i) model.terms[i / kTerms][i % kTerms] += share * step[i];
  for (int s = 0; s < kShared; ++s) model.shared[s] += share * step[kAllTerms + s];
  return model;
}

Solution solution_at(const Model& model, const AllProducts& products) {
  const Weights weights = weights_for(products);
  const NormalEquations all = equations_of(products, weights);
  Solution solution;
  solution.model = model;
  for (std::size_t b = 0; b < products.size(); ++b) {
    if (weights[b] == PerChannel<double>{}) continue;
    NormalEquations others = all;
    add_block(others, products[b], weights[b], -1);
    solution.without_each_block.push_back(moved(model, others.solved(), 1));
  }
  for (int c = 0; c < kChannels; ++c) {
    const auto squares = [&](int column) { return weighted_squares(products, weights, c, column); };
    // Only what the rotors explain counts: damping alone can explain a gust that dies away.
    const double by_rotors = std::pow(model.terms[c][kGain], 2) * squares(kGain);
    const double whole = std::min(squares(kMeasured), by_rotors + squares(kResidual));
    if (squares(kResidual) < whole) solution.unexplained[c] = squares(kResidual) / whole;
  }
  return solution;
}

}  // namespace

Timing Model::timing() const {
  return {std::exp(shared[kLogLag] - shared[kLogLagRatio] / 2),
          std::exp(shared[kLogLag] + shared[kLogLagRatio] / 2), shared[kDelay]};
}

double Model::modelled(int channel, const Sensed& sensed, const Driven& driven) const {
  const std::array<double, kTerms> values = terms_of(sensed, driven, shared[kBend]);
  double sum = 0;
  for (int t = 0; t < kTerms; ++t) sum += terms[channel][t] * values[t];
  return sum;
}

Evidence::Evidence(std::vector<Block> in_order, const Rotors& given_rotors)
    : blocks(std::move(in_order)), is_lively(blocks.size()), rotors(given_rotors) {
  std::optional<Airspeed> airspeed;
  for (const Block& block : blocks) {
    if (!airspeed || airspeed->log() != block.log) airspeed.emplace(*block.log);
    sensed.push_back(sensed_rows(block, *airspeed));
    usual_command += block.command / static_cast<double>(blocks.size());
  }
  for (int c = 0; c < kChannels; ++c) {
    std::vector<double> sizes;
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      sizes.push_back(blocks[b].motion[c] > kLeastMotion[c]
                          ? spread_of(sensed[b][c], &Sensed::acceleration)
                          : 0);
    }
    // Not the very liveliest, which may have touched something.
    std::vector<double> falling = sizes;
    std::ranges::sort(falling, std::greater());
    const std::size_t rank = std::max<std::size_t>(2, blocks.size() / 50);
    least_lively[c] = falling[std::min(rank, falling.size() - 1)] / 3;
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      is_lively[b][c] = sizes[b] > least_lively[c];
      lively_blocks[c] += is_lively[b][c] ? 1 : 0;
    }
  }
}

Estimate Solution::estimate(const std::function<double(const Model&)>& figure) const {
  const auto count = static_cast<double>(without_each_block.size());
  double mean = 0;
  for (const Model& each : without_each_block) mean += figure(each) / count;
  double squares = 0;
  for (const Model& each : without_each_block) squares += std::pow(figure(each) - mean, 2);
  return {figure(model), count > 1 ? std::sqrt(squares * (count - 1) / count) : HUGE_VAL};
}

Solution regress(const Evidence& evidence, const Model& start, FreeShared free, UsedChannels used) {
  const auto linearise = [&](const Model& model) {
    AllProducts products;
    for (std::size_t b = 0; b < evidence.blocks.size(); ++b) {
      products.push_back(linearise_block(evidence, b, model, free, used));
    }
    return products;
  };
  Model model = start;
  AllProducts products = linearise(model);
  for (int tries = free.any() ? 20 : 2; tries > 0;) {
    const Weights weights = weights_for(products);
    const double cost = cost_of(products, weights);
    const std::vector<double> step = equations_of(products, weights).solved();
    double share = 1;
    for (int s = 0; s < kShared; ++s) {
      share /= std::max(1.0, share * std::abs(step[kAllTerms + s]) / kLongestStep[s]);
    }
    double new_cost = cost;
    for (; tries > 0 && new_cost == cost; --tries, share /= 3) {
      Model next = moved(model, step, share);
      for (int s = 0; s < kShared; ++s) {
        next.shared[s] = std::clamp(next.shared[s], kLowest[s], kHighest[s]);
      }
      AllProducts next_products = linearise(next);
      const double next_cost = cost_of(next_products, weights);
      if (next_cost < cost) {
        model = next;
        products = std::move(next_products);
        new_cost = next_cost;
      } else if (next_cost < (1 + 1e-5) * cost) {
        break;
      }
    }
    if (!(new_cost < (1 - 1e-4) * cost)) break;
  }
  return solution_at(model, products);
}

}  // namespace alula::flight::fitting
