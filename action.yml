name: Code Quorum
description: Have several vendors' models review a pull request, and post one merged review.

inputs:
  seats:
    description: The seats to ask, separated by spaces, commas or line breaks.
    default: >-
      openrouter/deepseek/deepseek-v4-flash
      openrouter/qwen/qwen3-coder
      openrouter/openai/gpt-5.6-terra
  max-cost:
    description: No call starts past this many dollars, for a review with its fixes.
    default: "2"
  deep:
    description: With true, the review is a deep one, which makes more calls.
    default: "false"
  prove:
    description: >-
      With true, findings are proved by running the code in a sandbox, and tested fixes are
      suggested. This never happens for a fork, or for a review that a comment asked for.
    default: "false"
  fail:
    description: With true, the job fails unless the review approves.
    default: "false"
  github-token:
    description: The token that reads the pull request and posts the review.
    default: ${{ github.token }}

outputs:
  run:
    description: The run's id, for `quorum show`. It is empty if there was no review.
    value: ${{ steps.review.outputs.run }}
  verdict:
    description: The verdict. It is empty if there was no review.
    value: ${{ steps.review.outputs.verdict }}

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      # No file of the reviewed repository can affect an install that starts here.
      working-directory: ${{ github.action_path }}
      run: |
        home="$RUNNER_TEMP/code-quorum"
        python3 -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet --constraint constraints.txt .
        mkdir -p "$home/bin"
        ln -sf "$home/venv/bin/quorum" "$home/bin/quorum"
        echo "$home/bin" >> "$GITHUB_PATH"
    - name: Set up the sandbox
      if: inputs.prove == 'true' && runner.os == 'Linux' && github.event_name == 'pull_request'
      shell: bash
      run: |
        works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }
        works || { sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap; }
        works || sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - name: Review
      id: review
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.github-token }}
        INPUT_SEATS: ${{ inputs.seats }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_DEEP: ${{ inputs.deep }}
        INPUT_PROVE: ${{ inputs.prove }}
        INPUT_FAIL: ${{ inputs.fail }}
      run: quorum ci run
