# A GitHub Actions job that gives a task to an agent, and ends in a branch and a summary on the
# job's page. Put it in .github/workflows, and set CHECK and the values under `vars` and
# `secrets`: TOOLS_URL is where the package of `make deb` can be downloaded.
name: Agent task

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent is to do
        required: true

permissions:
  contents: write

jobs:
  task:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      AGENT: claude
      CHECK: make test
      BRANCH: agent/${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v5

      - name: Install the tools and the agent
        env:
          TOOLS_URL: ${{ vars.TOOLS_URL }}
        run: |
          curl -fsSL "$TOOLS_URL" -o "$RUNNER_TEMP/tools.deb"
          sudo apt-get install -y "$RUNNER_TEMP/tools.deb"
          npm install -g @anthropic-ai/claude-code

      # The task comes in a variable, so it is never read as shell. The key and the checkout's
      # token stay outside the sandbox.
      - name: Work
        env:
          TASK: ${{ inputs.task }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          printf '%s\n' "$TASK" |
            agent-task "$AGENT" --check "$CHECK" --branch "$BRANCH" --deny 'write:.github/**' \
              --deadline 30m --max-cost 5 --summary markdown >>"$GITHUB_STEP_SUMMARY"
          git push origin "$BRANCH"
