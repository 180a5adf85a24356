name: Code Quorum
on:
  pull_request:
  issue_comment: # Somebody with write access comments /quorum, as for a fork.
    types: [created]

jobs:
  review:
    if: github.event.pull_request || (github.event.issue.pull_request && startsWith(github.event.comment.body, '/quorum'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: quorum-${{ github.event.pull_request.number || github.event.issue.number }}
    permissions:
      contents: read
      issues: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/REPO@REF
        id: review
        with:
          max-cost: 2 # In dollars, for each review.
          prove: false # With true, findings are proved in a sandbox, and tested fixes suggested.
          fail: false # With true, the job fails unless the review approves.
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
