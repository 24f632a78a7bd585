# For macOS, other distributions, and users without root:
#   conda env create -f environment.yml && conda activate alula && make demo
name: alula
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11
  - cmake>=3.25
  - cxx-compiler
  - fmt
  - gmock
  - gtest
  - libhwy
  - make
  - ninja
  - nlohmann_json
  - pip
  - python>=3.11,<3.15  # The tests need PettingZoo and ONNX Runtime, which have no release for 3.15.
  - tomlplusplus
  - xxhash
