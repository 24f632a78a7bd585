#pragma once

#include <stdexcept>

namespace alula {

/// The base of everything Alula throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting, task parameter or argument that cannot be used. Nothing has been changed.
class ConfigError : public Error {
 public:
  using Error::Error;
};

/// An input file that is missing, damaged, foreign or too new. Nothing has been changed.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A file that could not be written. Its previous version is still whole.
class WriteError : public Error {
 public:
  using Error::Error;
};

/// A run met a non-finite number. The network that met it keeps its weights from before.
class TrainingError : public Error {
 public:
  using Error::Error;
};

}  // namespace alula
