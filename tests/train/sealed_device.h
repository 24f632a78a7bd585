#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "ops/portable/portable_device.h"
#include "policy/backend.h"

namespace alula::probe {

/// The portable back end, as strict as a GPU. Its memory faults unless an operation is running, a
/// kernel finds the learner's objects overwritten, items run one by one from the last, and the host
/// is told no count.
class SealedDevice final : public Device {
 public:
  Backend backend() {
    return {this,
            [this](std::size_t size) {
              void* block = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
              blocks_.emplace_back(static_cast<std::byte*>(block), size);
              return Bytes(blocks_.back().data(), [size](void* bytes) { munmap(bytes, size); });
            },
            {},
            true};
  }

  /// The first bytes of a learner's block of objects hold the learner itself.
  void hide_from_kernels(void* learner) { hidden_ = {static_cast<std::byte*>(learner), 1 << 14}; }

  bool shares_memory() const override { return false; }
  int count_or_bound(const int* /*count*/, int bound) override { return bound; }

  void run_tasks(int count, Task task, const void* closure) override {
    while (count-- > 0) task(closure, count);
  }

  void launch(int items, Kernel kernel) override {
    const Open open(*this);
    const std::vector<std::byte> objects(hidden_.begin(), hidden_.end());
    if (!hidden_.empty()) std::memset(hidden_.data(), 0xff, hidden_.size());
    while (items-- > 0) kernel.body(kernel.closure, items, items + 1);
    std::ranges::copy(objects, hidden_.begin());
  }

#define SEALED(name, parameters, arguments) \
  void name parameters override {           \
    const Open open(*this);                 \
    inner_.name arguments;                  \
  }
  SEALED(upload, (const void* host, std::size_t bytes, void* to), (host, bytes, to))
  SEALED(download, (const void* from, std::size_t bytes, void* host), (from, bytes, host))
  SEALED(dense_forward,
         (ConstMatrix x, ConstMatrix w, const float* bias, Activation f, Matrix y, Multiplier by),
         (x, w, bias, f, y, by))
  SEALED(dense_input_gradient,
         (ConstMatrix dy, ConstMatrix w, const Slope& slope, Matrix dx, Multiplier by),
         (dy, w, slope, dx, by))
  SEALED(dense_weight_gradient,
         (ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias, Multiplier by),
         (x, dy, dw, dbias, by))
  SEALED(add_product, (ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by), (a, b, c, by))
  SEALED(transpose, (ConstMatrix from, Matrix to), (from, to))
  SEALED(activate, (Activation f, ConstMatrix x, Matrix y), (f, x, y))
  SEALED(exponential, (std::span<const float> x, std::span<float> y), (x, y))
  SEALED(normal_probability, (std::span<const float> x, std::span<float> y), (x, y))
  SEALED(squash, (std::span<const float> x, std::span<float> y, std::span<float> log_slope),
         (x, y, log_slope))
  SEALED(gaussian_noise, (std::uint64_t key, std::span<float> noise), (key, noise))
  SEALED(gru_gates_forward,
         (Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous, Matrix next),
         (from_input, from_hidden, previous, next))
  SEALED(gru_gates_backward,
         (Matrix from_input, Matrix from_hidden, ConstMatrix previous, ConstMatrix d_next,
          Matrix carry),
         (from_input, from_hidden, previous, d_next, carry))
  SEALED(standardize, (ConstMatrix x, const float* mean, const float* scale, float limit, Matrix y),
         (x, mean, scale, limit, y))
  SEALED(standardize_backward, (ConstMatrix y, const float* scale, float limit, Matrix gradient),
         (y, scale, limit, gradient))
  SEALED(add_moments,
         (ConstMatrix x, const std::uint8_t* counts, const double* origin, double* sum,
          double* square_sum),
         (x, counts, origin, sum, square_sum))
  SEALED(layer_norm_forward,
         (Matrix x, const float* gain, const float* bias, float* inverse_std, Matrix y),
         (x, gain, bias, inverse_std, y))
  SEALED(layer_norm_backward,
         (ConstMatrix standardized, const float* gain, const float* inverse_std, Matrix gradient,
          float* dgain, float* dbias),
         (standardized, gain, inverse_std, gradient, dgain, dbias))
  SEALED(softmax, (ConstMatrix x, const float* values, Matrix p, float* log_sum, float* mean),
         (x, values, p, log_sum, mean))
  SEALED(sum_of_squares, (std::span<const float> values, float* sum), (values, sum))
  SEALED(adam,
         (const AdamStep* step, std::span<const float> gradient, std::span<float> mean,
          std::span<float> square, std::span<float> parameters),
         (step, gradient, mean, square, parameters))
  SEALED(polyak, (float tau, std::span<const float> source, std::span<float> target),
         (tau, source, target))
#undef SEALED

 private:
  struct Open {
    explicit Open(SealedDevice& opened) : device(opened) { device.protect(PROT_READ | PROT_WRITE); }
    ~Open() { device.protect(PROT_NONE); }
    SealedDevice& device;
  };

  void protect(int access) {
    for (const std::span<std::byte> block : blocks_) mprotect(block.data(), block.size(), access);
  }

  PortableDevice inner_;
  std::vector<std::span<std::byte>> blocks_;
  std::span<std::byte> hidden_;
};

}  // namespace alula::probe
