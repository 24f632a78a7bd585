name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.stages }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        stages: [test install blas, frameworks, lint, sanitize, threads]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run ${{ matrix.stages }}
