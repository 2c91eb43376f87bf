name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The older Ubuntu, so that the programs also run on older C libraries.
        os: [ubuntu-22.04, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup update --no-self-update stable && rustup target add wasm32-unknown-unknown

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Every test
        if: runner.os == 'Linux'
        run: .ci/run

      # Hosted macOS and Windows runners cannot run Linux containers.
      - name: The tests that need neither Docker nor GNU tools
        if: runner.os != 'Linux'
        run: |
          . scripts/env
          cargo test --locked --no-fail-fast \
            --workspace --exclude pidesk --exclude pidesk-e2e --exclude pidesk-sandbox \
            --exclude pidesk-history --exclude pidesk-workspace --exclude pidesk-confined
          cargo test --locked --lib -p pidesk-history -p pidesk-workspace
          cargo test --locked -p pidesk-history letter_case

      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os }}-${{ runner.arch }}
          path: dist/*
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
