# Copy this to .github/workflows/test.yml, and set two variables of your repository:
# EMUD_URL to the address of emud's Git repository, and EMUD_COMMIT to the commit to install.
name: Test

on: [push, pull_request]

permissions:
  contents: read

env:
  EMUD_URL: ${{ vars.EMUD_URL }}
  EMUD_COMMIT: ${{ vars.EMUD_COMMIT }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - id: emud
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/emud
          key: emud-ubuntu-24.04-${{ env.EMUD_COMMIT }}

      - name: Install emud
        if: steps.emud.outputs.cache-hit != 'true'
        run: |
          rustup update stable
          cargo +stable install --locked --git "$EMUD_URL" --rev "$EMUD_COMMIT" --bin emud emud

      - name: Install the Python package
        run: pip install pytest "git+$EMUD_URL@$EMUD_COMMIT#subdirectory=python"

      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Build
        run: make

      - name: Test
        run: pytest --emud-out emud-results

      # The rest of a results folder may hold a scenario's secrets.
      - uses: actions/upload-artifact@v4
        if: ${{ failure() }}
        with:
          name: emud-reports
          path: emud-results/*/report.html
