#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/activation.h"
#include "core/arena.h"
#include "core/matrix.h"
#include "core/on_device.h"
#include "ops/wide_kernel.h"

namespace alula {

/// What does the products of wide layers, where a device has the choice. All take and give fp32.
enum class Multiplier { kFp32, kBf16, kBlas };

/// Narrow layers gain nothing from another multiplier, and outputs and small inputs keep all bits.
inline Multiplier for_layer(Multiplier asked, ConstMatrix weights) {
  constexpr int kLeastWidth = 32;
  return std::min(weights.rows, weights.cols) < kLeastWidth ? Multiplier::kFp32 : asked;
}

#ifdef ALULA_CUDA
inline constexpr bool kHasCuda = true;
#else
inline constexpr bool kHasCuda = false;
#endif

/// The activation that made a layer's input, and what its derivative is computed from: its input if
/// slope_needs_input(f), and otherwise its output.
struct Slope {
  Activation f = Activation::kNone;
  Matrix saved{};
};

/// Some rows of a matrix, in rising order, on the device. Null stands for all.
struct RowList {
  int* rows = nullptr;
  int* count = nullptr;
};

/// One step of Adam, with its bias corrections folded into the constants.
struct AdamStep {
  bool is_due;
  float beta1;
  float beta2;
  float one_minus_beta1;  // rounded from doubles: 1 − 0.999F is off by 1e-5 of itself
  float one_minus_beta2;
  float step_size;
  float epsilon;
  float gradient_scale;  // applied first
  float gradient_limit;  // then each element is clipped to ± this
};

inline constexpr float kLayerNormEpsilon = 1e-5F;

/// The least work that repays handing it to another core, where most of its data stays; and the
/// least part of a layer that repays moving its operands and result there.
inline constexpr std::size_t kMultiplyAddsPerShare = 150'000;
inline constexpr std::size_t kMultiplyAddsPerPart = 1'000'000;

/// Where a learner's numbers live and are computed with. Every view and pointer below is into the
/// device's memory, which the host must not touch. Operations take effect in the order of the
/// calls.
class Device {
 public:
  /// Code for the device: `body` does the items from `begin` to `end`.
  struct Kernel {
    void (*body)(const void* closure, int begin, int end);
    const void* closure;
    int elements_per_item = 1;  // a rough measure of its work
  };
  using Task = void (*)(const void* closure, int index);

  /// Whether the host can use this memory after all, so that no copies are needed.
  virtual bool shares_memory() const = 0;
  virtual void upload(const void* host, std::size_t bytes, void* to) = 0;
  virtual void download(const void* from, std::size_t bytes, void* host) = 0;

  /// `*count`, or `bound` if learning it would mean a wait. For work that is harmless to overdo.
  virtual int count_or_bound(const int* count, int bound) = 0;

  /// A hint that these contiguous rows will soon be used.
  virtual void prefetch(ConstMatrix /*rows*/) {}

  /// Whether it has thousands of slow threads, as a GPU. Then it takes kernels by `launch_wide`.
  bool is_wide() const { return kHasCuda && is_wide_; }

  virtual void launch(int items, Kernel kernel) = 0;
  virtual void launch_wide(const WideKernel& /*kernel*/) {}

  /// Runs host code that reads nothing back, so that its operations can be sent as one.
  virtual void run_as_one(Task task, const void* closure) { task(closure, 0); }

  /// Runs host code whose operations touch different data, and so may overlap.
  virtual void run_tasks(int count, Task task, const void* closure) = 0;

  // The three products of a dense layer. Weights are inputs × outputs.

  /// y = f(x · w + bias), where the bias may be null.
  virtual void dense_forward(ConstMatrix x, ConstMatrix w, const float* bias, Activation f,
                             Matrix y, Multiplier by) = 0;
  /// dx = (dy · wᵀ) ⊙ f′
  virtual void dense_input_gradient(ConstMatrix dy, ConstMatrix w, const Slope& slope, Matrix dx,
                                    Multiplier by) = 0;
  /// dw = xᵀ · dy, and dbias = the sum of dy's rows.
  virtual void dense_weight_gradient(ConstMatrix x, ConstMatrix dy, Matrix dw, float* dbias,
                                     Multiplier by) = 0;
  /// c += a · b
  virtual void add_product(ConstMatrix a, ConstMatrix b, Matrix c, Multiplier by) = 0;
  virtual void transpose(ConstMatrix from, Matrix to) = 0;

  // Element by element. An output may be the same array as an input.

  virtual void activate(Activation f, ConstMatrix x, Matrix y) = 0;
  /// y = e^x, with x clamped to ±87.
  virtual void exponential(std::span<const float> x, std::span<float> y) = 0;
  /// y = Φ(x), the standard normal distribution function.
  virtual void normal_probability(std::span<const float> x, std::span<float> y) = 0;
  /// y = tanh(x) and log_slope = log(1 − y²), which stays finite however large x is.
  virtual void squash(std::span<const float> x, std::span<float> y, std::span<float> log_slope) = 0;
  /// Standard normal numbers. Element i depends on the key and i alone, up to rounding.
  virtual void gaussian_noise(std::uint64_t key, std::span<float> noise) = 0;

  // One time step of a GRU, between its products. `from_input` is x · W_i + b_i and `from_hidden`
  // is h · W_h + b_h; each has the columns r, z, n.

  /// r = σ(r_i + r_h),  z = σ(z_i + z_h),  n = tanh(n_i + r n_h),  next = (1 − z) n + z previous.
  /// Leaves r, z, n in `from_input`.
  virtual void gru_gates_forward(Matrix from_input, ConstMatrix from_hidden, ConstMatrix previous,
                                 Matrix next) = 0;
  /// Given the gradient of `next` as d_next + carry, replaces `from_input` and `from_hidden` by
  /// their gradients, and `carry` by the part of previous's gradient that does not pass W_h.
  virtual void gru_gates_backward(Matrix from_input, Matrix from_hidden, ConstMatrix previous,
                                  ConstMatrix d_next, Matrix carry) = 0;

  /// y = clamp((x − mean) · scale, ±limit), with a mean and scale per column.
  virtual void standardize(ConstMatrix x, const float* mean, const float* scale, float limit,
                           Matrix y) = 0;
  /// Turns `gradient` from that of y into that of x.
  virtual void standardize_backward(ConstMatrix y, const float* scale, float limit,
                                    Matrix gradient) = 0;
  /// Per column, adds Σ (x − origin) and Σ (x − origin)² over the rows that count.
  virtual void add_moments(ConstMatrix x, const std::uint8_t* counts, const double* origin,
                           double* sum, double* square_sum) = 0;
  /// Standardises each row of x in place, keeping 1 / σ per row, and writes y = x ⊙ gain + bias.
  virtual void layer_norm_forward(Matrix x, const float* gain, const float* bias,
                                  float* inverse_std, Matrix y) = 0;
  /// Turns `gradient` from that of y into that of the original x. Also writes dgain and dbias,
  /// unless they are null.
  virtual void layer_norm_backward(ConstMatrix standardized, const float* gain,
                                   const float* inverse_std, Matrix gradient, float* dgain,
                                   float* dbias) = 0;

  /// Per row: p = softmax(x), log_sum = log Σ e^x, and mean = Σ p · values.
  virtual void softmax(ConstMatrix x, const float* values, Matrix p, float* log_sum,
                       float* mean) = 0;

  virtual void sum_of_squares(std::span<const float> values, float* to) = 0;
  /// m = β₁ m + (1 − β₁) g,  v = β₂ v + (1 − β₂) g²,  p −= step_size · m / (√v + ε)
  virtual void adam(const AdamStep* step, std::span<const float> gradient, std::span<float> mean,
                    std::span<float> square, std::span<float> parameters) = 0;
  /// target = (1 − τ) target + τ source
  virtual void polyak(float tau, std::span<const float> source, std::span<float> target) = 0;

  // All other work, such as a loss, is a kernel written where its formula stands. A kernel runs on
  // the device: it captures views and numbers by value, never `this` or a reference. Its items must
  // be independent, as they may run in any order.

  /// body(begin, end), for ranges that together make up the items.
  template <class Body>
  void for_ranges(int items, const Body& body) {
    if (is_wide()) return launch_wide({ALULA_ENTRY(run_items<Body>), &body, sizeof(Body), items});
    on_host(items, body);
  }

  template <class Body>
  void for_each(int items, const Body& body) {
    for_ranges(items, [body](int begin, int end) {
      for (int i = begin; i < end; ++i) body(i);
    });
  }

  /// body(row, col). Columns go outermost, which suits tall matrices such as actions.
  template <class Body>
  void for_each(int rows, int cols, const Body& body) {
    if (is_wide() && rows_of(rows, cols) <= kMostRows) {
      return for_each(rows * cols, [cols, body](int i) { body(i / cols, i % cols); });
    }
    const auto by_columns = [cols, body](int begin, int end) {
      for (int c = 0; c < cols; ++c) {
        for (int r = begin; r < end; ++r) body(r, c);
      }
    };
    is_wide() ? for_ranges(rows, by_columns) : on_host(rows, by_columns, cols);
  }

  /// body(row, first column, count), for parts that make up the rows: whole ones where that is
  /// faster, or else single elements.
  template <class Body>
  void for_each_part(int rows, int cols, const Body& body) {
    if (is_wide()) return for_each(rows, cols, [body](int r, int c) { body(r, c, 1); });
    on_host(
        rows,
        [cols, body](int begin, int end) {
          for (int r = begin; r < end; ++r) body(r, 0, cols);
        },
        cols / kCopiesPerElement);
  }

  /// For single numbers, and for work that is serial by nature.
  template <class Body>
  void once(const Body& body) {
    for_each(1, [body](int /*item*/) { body(); });
  }

  /// For each column, add(row, col, sums) adds the rows' terms to zeros, and then finish(col, sums)
  /// runs once. The order of the additions depends on the sizes and the kind of device alone.
  template <class Sums, class Add, class Finish>
  void sum_columns(int rows, int cols, const Add& add, const Finish& finish) {
    if (is_wide()) {
      using Body = ColumnSums<Sums, Add, Finish>;
      const Body body{add, finish};
      return launch_wide(
          {ALULA_ENTRY(run_sums<Body>), &body, sizeof(Body), rows, cols, sizeof(Sums)});
    }
    on_host(
        cols,
        [rows, add, finish](int begin, int end) {
          for (int col = begin; col < end; ++col) {
            Sums sums{};
            for (int row = 0; row < rows; ++row) add(row, col, sums);
            finish(col, sums);
          }
        },
        rows / kCopiesPerElement);
  }

  /// For one column: add(item, sums) and finish(sums).
  template <class Sums, class Add, class Finish>
  void sum(int items, const Add& add, const Finish& finish) {
    sum_columns<Sums>(
        items, 1, [add](int item, int /*col*/, Sums& sums) { add(item, sums); },
        [finish](int /*col*/, const Sums& sums) { finish(sums); });
  }

  template <class Sums, class Add>
  void sum(int items, Sums* to, const Add& add) {
    sum<Sums>(items, add, [to](const Sums& sums) { *to = sums; });
  }

  /// As `sum`, but onto what is there.
  template <class Sums, class Add>
  void accumulate(int items, Sums* onto, const Add& add) {
    if (is_wide()) return sum<Sums>(items, add, [onto](const Sums& sums) { add_to(sums, *onto); });
    on_host(1, [=](int /*begin*/, int /*end*/) {
      for (int i = 0; i < items; ++i) add(i, *onto);
    });
  }

  void copy(ConstMatrix from, Matrix to);
  void fill(Matrix to, float value);

  template <class T>
  void write(T* to, const T& value) {
    upload(&value, sizeof(T), to);
  }

  template <class T>
  T read(const T* from) {
    T value;
    download(from, sizeof(T), &value);
    return value;
  }

  /// task(0) … task(count - 1). The result is the same whether or not they overlap.
  template <class Body>
  void side_by_side(int count, const Body& task) {
    run_tasks(
        count, [](const void* closure, int index) { (*static_cast<const Body*>(closure))(index); },
        &task);
  }

  template <class Body>
  void as_one(const Body& body) {
    run_as_one([](const void* closure, int /*index*/) { (*static_cast<const Body*>(closure))(); },
               &body);
  }

  template <class First, class Second>
  void side_by_side_if(bool is_worth_it, const First& first, const Second& second) {
    if (is_worth_it) return side_by_side(2, [&](int index) { index == 0 ? first() : second(); });
    first();
    second();
  }

 protected:
  explicit constexpr Device(bool is_wide = false) : is_wide_(is_wide) {}
  ~Device() = default;

 private:
  static constexpr int kCopiesPerElement = 8;  // or additions, beside a formula

  template <class Body>
  void on_host(int items, const Body& body, int elements_per_item = 1) {
    const auto run = [](const void* closure, int begin, int end) {
      const Body local = *static_cast<const Body*>(closure);  // which stores cannot change
      local(begin, end);
    };
    launch(items, {run, &body, elements_per_item});
  }

  bool is_wide_;
};

/// What the parts of a learner are built from. Their constructors only take memory: until it is
/// known to fit, nothing may be written to it.
struct Resources {
  Device& device;
  Arena objects;  // in the host's memory
  Arena memory;   // in the device's
};

}  // namespace alula
