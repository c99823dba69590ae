name: loopgate
description: Reviews a pull request against its task, and fails on anything but a pass.

inputs:
  job:
    description: "`review`, or `commands` to run the policy's commands in a job that has no secret."
    default: review
  api-key:
    description: The Anthropic key. For another provider, set its variables with `env` instead.
  model:
    description: The model for every role, in place of the policy's.
  evidence:
    description: More JUnit or SARIF files, one path or pattern a line. One that matches nothing is `incomplete`.
  report-only:
    description: With `true`, the verdict is posted and does not fail the job.
    default: "false"
  code-scanning:
    description: "With `true`, the findings go to code scanning, which needs `security-events: write`."
    default: "false"
  timeout:
    description: Seconds for the whole review.
    default: "900"
  github-token:
    description: Fetches the commits and posts the comments. Its account is the bot.
    default: ${{ github.token }}

outputs:
  verdict:
    description: "`pass`, `revise`, `escalate` or `incomplete`."
    value: ${{ steps.run.outputs.verdict || 'incomplete' }}
  report:
    description: The path of the JSON report. Empty if the review could not start.
    value: ${{ steps.run.outputs.report }}
  sarif:
    description: The path of the SARIF report. Empty if the review could not start.
    value: ${{ steps.run.outputs.sarif }}
  stale-run:
    description: The id of an earlier run on this commit that shows another result, for the workflow to re-run.
    value: ${{ steps.run.outputs.stale-run }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        # The project's own commands keep the Python that the job gave them.
        update-environment: false

    - name: Install loopgate
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/install"

    # Without these results a required command is `incomplete`, so a failure here hides nothing.
    - name: Fetch the commands' results
      if: inputs.job == 'review'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: loopgate-results
        merge-multiple: true
        path: ${{ runner.temp }}/loopgate/results

    - id: run
      name: Run loopgate
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_EVIDENCE: ${{ inputs.evidence }}
        INPUT_REPORT_ONLY: ${{ inputs.report-only }}
        INPUT_CODE_SCANNING: ${{ inputs.code-scanning }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
      run: bash "$GITHUB_ACTION_PATH/action/run"

    - name: Hand on the commands' results
      if: inputs.job == 'commands'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: loopgate-results
        path: ${{ runner.temp }}/loopgate/results
        if-no-files-found: ignore
        overwrite: true

    - name: Keep the record
      if: always() && steps.run.outputs.report
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: loopgate-record-${{ github.run_attempt }}
        path: ${{ runner.temp }}/loopgate/record
        overwrite: true
