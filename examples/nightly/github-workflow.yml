# Copy this to .github/workflows/nightly.yml. Hosted runners differ from night to night, so the
# newest build takes turns with that of a day before, on the same runner.
name: Nightly benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bench:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Build the version of a day before
        run: |
          rustup update stable
          git checkout "$(git rev-list -1 --first-parent --before='1 day ago' HEAD)"
          cargo build --release --locked
          cp target/release/emud "$RUNNER_TEMP/before"
          git checkout "$GITHUB_SHA"

      - uses: actions/cache/restore@v4
        with:
          path: results/nightly
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-

      - name: Measure
        run: |
          cargo build --release --locked
          target/release/emud bench nightly --against "$RUNNER_TEMP/before" \
            --label "${GITHUB_SHA::8}" --out "$RUNNER_TEMP/job"

      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/job/summary.md" >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: results/nightly
          key: history-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmarks
          path: |
            results/nightly/trend.html
            ${{ runner.temp }}/job/*.*
