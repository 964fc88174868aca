name: Set up
description: Installs what the scripts in ci/ need
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - shell: bash
      run: |
        git config --global --add safe.directory "$PWD"
        ci/install
