// An alula._mpi.Job as the native code's Collectives.

#include "bindings.h"

namespace alula::python {
namespace {

class PythonJob final : public detail::Collectives {
 public:
  explicit PythonJob(nb::handle job)
      : job_(job), rank_(nb::cast<int>(job.attr("rank"))), size_(nb::cast<int>(job.attr("size"))) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void broadcast(std::span<std::byte> bytes) override { call("broadcast", bytes); }
  void finish() override { call("finish"); }

  void all_gather(std::span<std::byte> pieces, std::span<const int> sizes) override {
    call("all_gather", pieces, sizes);
  }

  void all_to_all(std::span<std::byte> sent, std::span<const int> sent_sizes,
                  std::span<std::byte> received, std::span<const int> received_sizes) override {
    call("all_to_all", sent, sent_sizes, received, received_sizes);
  }

 private:
  static nb::object convert(std::span<std::byte> bytes) {
    static char nothing = 0;
    char* first = bytes.empty() ? &nothing : reinterpret_cast<char*>(bytes.data());
    return nb::steal(PyMemoryView_FromMemory(first, std::ssize(bytes), PyBUF_WRITE));
  }

  static nb::object convert(std::span<const int> sizes) {
    return nb::cast(std::vector(sizes.begin(), sizes.end()));
  }

  void call(const char* method, auto... arguments) const {
    const nb::gil_scoped_acquire gil;
    job_.attr(method)(convert(arguments)...);
  }

  nb::handle job_;  // which the hooks keep alive
  int rank_;
  int size_;
};

}  // namespace

std::shared_ptr<detail::Collectives> make_python_job(nb::handle job) {
  return std::make_shared<PythonJob>(job);
}

}  // namespace alula::python
