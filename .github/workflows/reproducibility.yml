name: Reproducibility
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95.0-bookworm
      # `repro` turns off address randomisation, and changes the host name in a namespace.
      options: >-
        --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
        --tmpfs /dev/shm:rw,exec
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: ci/reproduce
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: differences
          path: .bootlace/differences
          include-hidden-files: true
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: target/repro.html
