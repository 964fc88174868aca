name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95.0-bookworm
      # Some tests turn off address randomisation, or enter a namespace of their own.
      options: >-
        --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
        --tmpfs /dev/shm:rw,exec
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: ci/lint
      - run: ci/test
