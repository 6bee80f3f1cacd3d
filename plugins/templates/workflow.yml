name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: "{{name}}"
    steps:
      # A plugin is named after its folder, whatever the repository is called.
      - uses: actions/checkout@v5
        with:
          path: "{{name}}"
          persist-credentials: false

      - id: countersign
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/countersign
          key: countersign-${{ runner.os }}-${{ runner.arch }}-${{ vars.COUNTERSIGN_COMMIT }}

      - name: Install Countersign
        if: steps.countersign.outputs.cache-hit != 'true'
        env:
          COUNTERSIGN_REPOSITORY: ${{ vars.COUNTERSIGN_REPOSITORY }}
          COUNTERSIGN_COMMIT: ${{ vars.COUNTERSIGN_COMMIT }}
        run: |
          : "${COUNTERSIGN_REPOSITORY:?set this variable for the repository, as README.md says}"
          : "${COUNTERSIGN_COMMIT:?set this variable for the repository, as README.md says}"
          rustup toolchain install {{rust-version}} --profile minimal
          cargo +{{rust-version}} install --locked --git "$COUNTERSIGN_REPOSITORY" --rev "$COUNTERSIGN_COMMIT" countersign

      - name: Install the plugin's tools
        run: {{setup}}

      - run: {{check}}
      - run: countersign plugin build
      - run: countersign plugin test
      - run: countersign test --junit report.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            {{name}}/{{name}}.wasm
            {{name}}/report.xml
