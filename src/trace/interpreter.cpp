// Runs a program on one block of environments.

#include <limits>

#include "ops/cpu/simd.h"
#include "trace/program.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trace/interpreter.cpp"
#include <hwy/foreach_target.h>

#include "trace/noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace alula::HWY_NAMESPACE {
namespace {

using trace::Op;
using Instruction = trace::Program::Instruction;
using Run = std::span<const Instruction>;

/// One vector of each of an instruction's operands.
template <int kBlock>
struct Operands {
  const Instruction& instruction;
  std::uint64_t packed;
  const float* slots;

  HWY_INLINE std::size_t offset(int which) const {
    return (packed >> 16 * which & 0xFFFFU) * kBlock;
  }
  HWY_INLINE Vec a() const { return hn::Load(Floats(), slots + offset(1)); }
  HWY_INLINE Vec b() const { return hn::Load(Floats(), slots + offset(2)); }
  HWY_INLINE Vec x() const { return hn::Load(Floats(), slots + offset(3)); }
  HWY_INLINE Vec y() const {
    return hn::Load(Floats(), slots + std::size_t{instruction.y} * kBlock);
  }
  HWY_INLINE Vec c() const { return splat(instruction.c); }
  HWY_INLINE Vec d() const { return splat(instruction.d); }
};

/// All of a block is read before any of it is written, so that no load waits for a store.
template <int kBlock, class Read>
HWY_INLINE void write_block(float* to, const Read& read) {
  Vec values[kBlock / kLanes];
  for (int v = 0; v < kBlock / kLanes; ++v) values[v] = read(v * kLanes);
  for (int v = 0; v < kBlock / kLanes; ++v) hn::Store(values[v], Floats(), to + v * kLanes);
}

template <int kBlock, class Formula>
HWY_INLINE void compute(Run run, float* slots, const Formula& formula) {
  for (const Instruction& each : run) {
    const std::uint64_t packed = each.slots;
    write_block<kBlock>(slots + (packed & 0xFFFFU) * kBlock, [&](int lane) HWY_ATTR {
      return formula(Operands<kBlock>{each, packed, slots + lane});
    });
  }
}

template <int kBlock, bool kLoads>
HWY_INLINE void move(const trace::Program::Moves& moves, std::span<const trace::Port> ports,
                     float* slots) {
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const auto [data, stride] = ports[port];
    for (const trace::Program::Move each : moves[port]) {
      float* row = data + each.row * stride;
      float* slot = slots + std::size_t{each.slot} * kBlock;
      const float* from = kLoads ? row : slot;
      write_block<kBlock>(kLoads ? slot : row,
                          [=](int lane) HWY_ATTR { return hn::Load(Floats(), from + lane); });
    }
  }
}

HWY_INLINE Vec flag(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

/// Highway's is for positive numbers alone.
HWY_INLINE Vec logarithm(Vec x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Vec outside = hn::IfThenElse(x == zeros(), splat(-kInfinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(x > zeros(), x < splat(kInfinity)), hn::Log(Floats(), x), outside);
}

}  // namespace

#define ALULA_COMPUTE(op, formula)                                                           \
  case Op::op:                                                                               \
    compute<kBlock>(run, slots, [](const Operands<kBlock>& o) HWY_ATTR { return formula; }); \
    break

template <int kBlock>
HWY_NOINLINE HWY_FLATTEN void interpret_block(const trace::Program& program,
                                              std::span<const trace::Port> ports, float* slots) {
  move<kBlock, true>(program.loads, ports, slots);
  const Instruction* next = program.instructions.data();
  for (const auto [op, count] : program.runs) {
    const Run run(next, count);
    next += count;
    switch (op) {
      ALULA_COMPUTE(kConstant, o.c());
      ALULA_COMPUTE(kAffine, hn::MulAdd(o.c(), o.a(), o.d()));
      ALULA_COMPUTE(kSum, hn::MulAdd(o.c(), o.a(), o.d() * o.x()));
      ALULA_COMPUTE(kProduct, hn::MulAdd(o.c() * o.a(), o.b(), o.d()));
      ALULA_COMPUTE(kProductSum, hn::MulAdd(o.c() * o.a(), o.b(), o.d() * o.x()));
      ALULA_COMPUTE(kAccumulate, hn::MulAdd(o.c() * o.a(), o.b(), o.x()));
      ALULA_COMPUTE(kTerms, hn::MulAdd(o.c() * o.a(), o.b(), o.d() * o.x() * o.y()));
      ALULA_COMPUTE(kDivide, o.a() / o.b());
      // As std::min and std::max treat a NaN, on any processor.
      ALULA_COMPUTE(kMin, hn::IfThenElse(o.b() < o.a(), o.b(), o.a()));
      ALULA_COMPUTE(kMax, hn::IfThenElse(o.a() < o.b(), o.b(), o.a()));
      ALULA_COMPUTE(kSelect, hn::IfThenElse(o.x() == zeros(), o.b(), o.a()));
      ALULA_COMPUTE(kMask, hn::IfThenZeroElse(o.b() == zeros(), o.a()));
      ALULA_COMPUTE(kAbs, hn::Abs(o.a()));
      ALULA_COMPUTE(kSqrt, hn::Sqrt(o.a()));
      ALULA_COMPUTE(kExp, exp(o.a()));
      ALULA_COMPUTE(kLog, logarithm(o.a()));
      ALULA_COMPUTE(kSin, hn::Sin(Floats(), o.a()));
      ALULA_COMPUTE(kCos, hn::Cos(Floats(), o.a()));
      ALULA_COMPUTE(kAtan, hn::Atan(Floats(), o.a()));
      ALULA_COMPUTE(kTanh, tanh(o.a()));
      ALULA_COMPUTE(kFloor, hn::Floor(o.a()));
      ALULA_COMPUTE(kLess, flag(o.a() < o.b()));
      ALULA_COMPUTE(kLessOrEqual, flag(o.a() <= o.b()));
      ALULA_COMPUTE(kEqual, flag(o.a() == o.b()));
      ALULA_COMPUTE(kIncrement, noise::bits(noise::word(o.a()) + noise::word(1U)));
      ALULA_COMPUTE(kToFloat, noise::to_float(noise::word(o.a())));
      ALULA_COMPUTE(kSeed, noise::seed(o.a(), o.b(), o.x()));
      ALULA_COMPUTE(kHash, noise::hash(o.a(), static_cast<std::uint32_t>(o.instruction.c)));
      ALULA_COMPUTE(kRadius, noise::radius(o.a()));
      ALULA_COMPUTE(kWave, noise::wave(o.a(), o.instruction.c));
      default:
        break;
    }
  }
  move<kBlock, false>(program.stores, ports, slots);
}

#undef ALULA_COMPUTE

void interpret(const trace::Program& program, std::span<const trace::Port> ports, float* slots,
               int block) {
  if (block == trace::kWideBlock) return interpret_block<trace::kWideBlock>(program, ports, slots);
  interpret_block<trace::kNarrowBlock>(program, ports, slots);
}

}  // namespace alula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace alula {

HWY_EXPORT(interpret);

void trace::Program::run(std::span<const Port> ports, float* scratch, int block) const {
  HWY_DYNAMIC_DISPATCH(interpret)(*this, ports, scratch, block);
}

}  // namespace alula
#endif
