name: Bootlace
description: Proves that a self-hosting compiler rebuilds itself bit for bit
inputs:
  command:
    description: The arguments of bootlace. Quotes keep words together, and nothing is expanded
    default: bootstrap --test
  working-directory:
    description: The folder that holds bootstrap.toml
    default: .
  version:
    description: The tag of the release to run. By default, the action's own tag or commit
runs:
  using: composite
  steps:
    # In a container, `github.action_path` is the host's path, and the variable is the right one.
    - name: Install bootlace
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_VERSION: ${{ inputs.version }}
    - name: Let repro vary the clock, the host name and the user
      if: startsWith(inputs.command, 'repro') && runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action/prepare-repro"'
    # A release takes nothing from what other jobs have stored.
    - id: store
      if: startsWith(inputs.command, 'bootstrap')
      uses: actions/cache/restore@v5
      with:
        path: ${{ inputs.working-directory }}/.bootlace/store
        key: bootlace-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
        restore-keys: bootlace-${{ github.job }}-${{ strategy.job-index }}-
    - name: Run bootlace
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/ci/action/run"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
    - if: ${{ !cancelled() && steps.store.outcome == 'success' && steps.store.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ inputs.working-directory }}/.bootlace/store
        key: ${{ steps.store.outputs.cache-primary-key }}
    - if: failure()
      uses: actions/upload-artifact@v6
      with:
        name: bootlace-${{ github.job }}-${{ strategy.job-index }}
        path: |
          ${{ inputs.working-directory }}/.bootlace/differences
          ${{ inputs.working-directory }}/.bootlace/logs
        include-hidden-files: true
        if-no-files-found: ignore
