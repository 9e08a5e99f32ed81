name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The upgrade test builds the last release.
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install
      - name: Let the local cluster filter bridged traffic
        run: sudo modprobe br_netfilter
      - name: Lint and test
        # The local cluster needs root. rustup finds its toolchains through HOME.
        run: sudo env "PATH=$PATH" "HOME=$HOME" .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make image IMAGE=gnmic-fleet:ci
      - name: Run it as the chart does
        run: docker run --rm --read-only --cap-drop=ALL gnmic-fleet:ci crds | diff deploy/crds.yaml -
