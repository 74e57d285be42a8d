name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  # Builds and tries everything, and publishes nothing.
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        include:
          # Static, so the image's own C library does not matter.
          - { os: ubuntu-24.04, platform: linux-x64, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, platform: linux-arm64, target: aarch64-unknown-linux-musl }
          - { os: macos-26, platform: darwin-arm64, target: aarch64-apple-darwin }
          - { os: macos-26-intel, platform: darwin-x64, target: x86_64-apple-darwin }
          - { os: windows-2025, platform: win32-x64, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
      RUSTUP_TOOLCHAIN: 1.95.0
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update --target "$TARGET"
      - run: pipx install maturin==1.17.0
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build
        run: |
          tags=()
          [ "$RUNNER_OS" != Linux ] || tags=(--compatibility manylinux_2_17 musllinux_1_1)
          maturin build --release --target "$TARGET" --out dist ${tags[@]+"${tags[@]}"}
          cargo build --release --workspace --locked --target "$TARGET"
      - name: Check that the binary has the version of the tag
        if: github.event_name == 'push'
        run: test "$("target/$TARGET/release/inspect" --version)" = "inspect ${GITHUB_REF_NAME#v}"
      - name: Check that it runs on old glibc and on Alpine
        if: runner.os == 'Linux'
        run: |
          for image in centos:7 alpine:3; do
            docker run --rm --volume "$PWD/target/$TARGET/release:/built:ro" "$image" /built/inspect demo
          done
      - name: Pack
        run: |
          cp "target/$TARGET/release/inspect$SUFFIX" "dist/inspect-$PLATFORM$SUFFIX"
          name="inspect-${GITHUB_REF_NAME//\//-}-$TARGET"
          mkdir "$name"
          cp "target/$TARGET/release/"{inspect,example-provider,example-host}"$SUFFIX" README.md LICENSE* "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: built-${{ matrix.platform }}
          path: dist/*
          if-no-files-found: error
  pack:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: built-*
          merge-multiple: true
          path: dist
      - run: node packaging/npm/pack.mjs dist dist/inspect-{linux,darwin,win32}-*
      - run: cp ../LICENSE* . && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .
        working-directory: dist
      - uses: actions/upload-artifact@v7
        with:
          name: assets
          path: dist/*
  try:
    needs: pack
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-26, macos-26-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: assets
          path: dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the packages, and judge a server that uvx starts and one that npx starts
        run: |
          python -m pip install uv==0.13.15
          uvx=(uvx --no-index --find-links dist inspect-prober)
          "${uvx[@]}" stdio -- "${uvx[@]}" example-provider --protocol mcp
          platform=$(node --print 'process.platform + "-" + process.arch')
          npm install --offline ./dist/inspect-prober-[0-9]*.tgz "./dist/inspect-prober-$platform"-*.tgz
          npx=(npx --offline --no -- inspect-prober)
          "${npx[@]}" stdio -- "${npx[@]}" example-provider --protocol mcp
  github:
    if: github.event_name == 'push'
    needs: try
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: assets
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_EARLY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_EARLY: ${{ contains(github.ref_name, '-') }}
  # These two hold no token. docs/install.md says how a registry comes to trust them.
  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: github
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: assets
          path: assets
      - run: mkdir dist && mv assets/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
  npm:
    if: vars.PUBLISH_TO_NPM == 'true'
    needs: github
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: assets
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish the shim last, so that its binaries are there
        run: |
          for package in ./inspect-prober-[a-z]*.tgz ./inspect-prober-[0-9]*.tgz; do
            npm publish "$package" --access public --tag "$CHANNEL"
          done
        env:
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
