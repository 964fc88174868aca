name: Examples
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  examples:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: rust:1.95.0-bookworm
      # Steps are watched through seccomp, and a diagnosis turns off address randomisation.
      options: --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          apt-get update
          cargo xtask examples --packages | xargs apt-get install --yes --no-install-recommends
      - run: cargo xtask examples | tee -a "$GITHUB_STEP_SUMMARY"
