name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: rust:1.95.0-bookworm
      # Some tests turn off address randomisation, or enter a namespace of their own.
      options: --init --privileged --tmpfs /dev/shm:rw,exec
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: ci/lint
      - run: ci/test
  # The release's static program, and the action as another project uses it.
  deliverables:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: ci/static
      - run: |
          cargo build --locked --bin lace0 --bin lace-llvm
          echo "$PWD/target/debug" >>"$GITHUB_PATH"
      - uses: ./
