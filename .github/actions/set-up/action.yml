name: Set up
description: Gives the scripts in ci/ what they need. The job's container must be privileged
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
    - shell: bash
      run: |
        git config --global --add safe.directory "$PWD"
        ci/allow-namespaces
        ci/install
