name: Reproducibility
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: rust:1.95.0-bookworm
      # `repro` turns off address randomisation, and changes the host name in a namespace.
      options: --init --privileged --tmpfs /dev/shm:rw,exec
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
      - run: ci/reproduce
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: differences
          path: .bootlace/differences
          include-hidden-files: true
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: target/repro.html
