#pragma once

// Runs a program for a single instance, in plain C++, as each thread of a GPU does. It computes
// what interpreter.cpp and noise-inl.h do on vectors.

#include <bit>
#include <cmath>

#include "core/on_device.h"
#include "trace/task_programs.h"

namespace alula::trace {

/// A Program's arrays, wherever they lie.
struct ProgramView {
  std::array<std::span<const Program::Move>, 4> loads;
  std::span<const Program::Instruction> instructions;
  std::span<const Program::Run> runs;
  std::array<std::span<const Program::Move>, 4> stores;
};

namespace scalar {

using Word = std::uint32_t;
inline constexpr Word kGolden = 0x9e3779b9U;

constexpr Word word(float bits) { return std::bit_cast<Word>(bits); }
constexpr float bits(Word value) { return std::bit_cast<float>(value); }

constexpr Word mix(Word x) {
  x = (x ^ (x >> 16U)) * 0x85ebca6bU;
  x = (x ^ (x >> 13U)) * 0xc2b2ae35U;
  return x ^ (x >> 16U);
}

constexpr float centred(Word cell, float width) {
  return static_cast<float>(cell) * width + width / 2;
}

ALULA_ON_DEVICE inline float radius(Word hash) {
  const Word u = word(centred(hash >> 12U, 0x1p-20F));
  const std::int32_t e = static_cast<std::int32_t>(u - word(2.0F / 3)) >> 23;
  const float t = 1 - bits(u - (static_cast<Word>(e) << 23U));
  const float series = 1 + t * (0.5F + t * (1.0F / 3 + t * (0.25F + t * (0.2F + t * (1.0F / 6)))));
  return std::sqrt(series * t - static_cast<float>(e) * 0.6931472F);
}

constexpr float wave(Word hash, float side) {
  const float x = centred(hash & 0x3FFU, 0x1p-10F) * 1.5707963F - 0.7853982F;
  const float sin = x * (1 + x * x * (x * x * (1.0F / 120) - 1.0F / 6));
  const float cos = 1 + x * x * (x * x * (1.0F / 24) - 0.5F);
  const float size = side * sin + cos;
  return (hash >> (side < 0 ? 11U : 10U) & 1U) != 0 ? -size : size;
}

// clang-format off
ALULA_ON_DEVICE __attribute__((always_inline)) inline float compute(Op op, float a, float b, float x, float y, float c, float d) {
  switch (op) {
    case Op::kAffine: return c * a + d;
    case Op::kSum: return c * a + d * x;
    case Op::kProduct: return c * a * b + d;
    case Op::kProductSum: return c * a * b + d * x;
    case Op::kAccumulate: return c * a * b + x;
    case Op::kTerms: return c * a * b + d * x * y;
    case Op::kDivide: return a / b;
    case Op::kMin: return b < a ? b : a;
    case Op::kMax: return a < b ? b : a;
    case Op::kSelect: return x == 0 ? b : a;
    case Op::kMask: return b == 0 ? 0 : a;
    case Op::kAbs: return std::abs(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kExp: return std::exp(a < -87 ? -87.0F : (a > 87 ? 87.0F : a));
    case Op::kLog: return std::log(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kAtan: return std::atan(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kFloor: return std::floor(a);
    case Op::kLess: return a < b ? 1 : 0;
    case Op::kLessOrEqual: return a <= b ? 1 : 0;
    case Op::kEqual: return a == b ? 1 : 0;
    case Op::kIncrement: return bits(word(a) + 1);
    case Op::kToFloat: return static_cast<float>(static_cast<std::int32_t>(word(a)));
    case Op::kSeed: return bits(mix(word(a) + word(x) * kGolden) ^ word(b));
    case Op::kHash: return bits(mix(word(a) + static_cast<Word>(c) * kGolden));
    case Op::kRadius: return radius(word(a));
    case Op::kWave: return wave(word(a), c);
    default: return c;
  }
}
// clang-format on

}  // namespace scalar

/// load(port, row) gives a number, and store(port, row, value) takes one. The instance's slots lie
/// `stride` apart, so that neighbouring threads use neighbouring floats.
template <class Load, class Store>
ALULA_ON_DEVICE void run_instance(const ProgramView& program, float* slots, std::ptrdiff_t stride,
                                  const Load& load, const Store& store) {
  const auto slot = [=](std::uint64_t index) -> float& {
    return slots[(index & 0xFFFFU) * stride];
  };
  for (int port = 0; port < 4; ++port) {
    for (const Program::Move move : program.loads[port]) slot(move.slot) = load(port, move.row);
  }
  const Program::Instruction* next = program.instructions.data();
  for (const Program::Run run : program.runs) {
    const auto sweep = [&](Op op) __attribute__((always_inline)) {
      for (const Program::Instruction* end = next + run.count; next != end; ++next) {
        const std::uint64_t packed = next->slots;
        slot(packed) = scalar::compute(op, slot(packed >> 16U), slot(packed >> 32U),
                                       slot(packed >> 48U), slot(next->y), next->c, next->d);
      }
    };
    // The commonest get loops of their own, which load only the operands that they have.
    // clang-format off
    switch (run.op) {
      case Op::kAffine: sweep(Op::kAffine); break;
      case Op::kSum: sweep(Op::kSum); break;
      case Op::kProduct: sweep(Op::kProduct); break;
      case Op::kProductSum: sweep(Op::kProductSum); break;
      case Op::kAccumulate: sweep(Op::kAccumulate); break;
      case Op::kTerms: sweep(Op::kTerms); break;
      default: sweep(run.op);
    }
    // clang-format on
  }
  for (int port = 0; port < 4; ++port) {
    for (const Program::Move move : program.stores[port]) store(port, move.row, slot(move.slot));
  }
}

/// Runs a task's backward program. at(tape, row) is the instance's number in the layout of a tape.
template <class At>
ALULA_ON_DEVICE void step_instance_back(const ProgramView& program, float* slots,
                                        std::ptrdiff_t stride, const Derivative::Step& step,
                                        int env, const At& at) {
  const bool goes_on = !step.d_observation.empty() && step.next_starts[env] == 0;
  const auto load = [&](int port, int row) -> float {
    if (port == kState) return at(step.tape, row);
    if (port == kInput && row < step.action.cols) return step.action(env, row);
    if (!goes_on) return 0;
    return port == kInput ? step.d_observation(env, row - step.action.cols) : at(step.d_state, row);
  };
  run_instance(program, slots, stride, load, [&](int port, int row, float value) {
    (port == kOutput ? step.d_action(env, row) : at(step.d_state, row)) = value;
  });
}

}  // namespace alula::trace
