# Builds a tag's packages for each platform, and puts them in a draft release. It publishes to no registry.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
env:
  PLATFORMS: linux-x64 linux-arm64 darwin-x64 darwin-arm64 win32-x64
jobs:
  # Dependencies' build scripts run here, so this job can neither sign nor write.
  build:
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      RUSTUP_TOOLCHAIN: "1.95"
      # Windows runners have no NASM.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      # A binary may need the glibc that it was built with. A container keeps that the same when the runners move on.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/src" --workdir /src \
            "rust:$RUSTUP_TOOLCHAIN-bookworm" cargo build --release --locked
          scripts/package --binary target/release/shipdiff --out packages --platforms "$PLATFORMS"
      - name: Check that it runs with glibc 2.35
        if: runner.os == 'Linux'
        run: |
          wheel=$(echo packages/*.whl)
          [[ $wheel =~ manylinux_2_([0-9]+)_ && ${BASH_REMATCH[1]} -le 35 ]] || { echo "::error::$wheel needs a later one."; exit 1; }
      - name: Build for macOS or Windows
        if: runner.os != 'Linux'
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
          scripts/package --out packages --platforms "$PLATFORMS"
      - name: Try the packaged binary
        run: |
          mkdir trial trial/old trial/new
          tar -xzf "packages/shipdiff-$PLATFORM.tar.gz" -C trial
          test "$(trial/shipdiff --version)" = "shipdiff ${GITHUB_REF_NAME#v}"
          echo 'fetch("https://example.com");' > trial/new/index.js
          trial/shipdiff diff ./trial/old ./trial/new --depth brief | tee trial/brief
          grep -q 'network on import' trial/brief
      - name: Keep one launcher, and no platform's own list of checksums
        run: |
          rm packages/SHA256SUMS
          [ "$PLATFORM" = linux-x64 ] || rm "packages/shipdiff-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.platform }}
          path: packages
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
      - run: sha256sum -- shipdiff-* > SHA256SUMS
      # A private repository has attestations only on Enterprise Cloud, so there they must be asked for.
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        if: github.event.repository.private == false || vars.ATTEST_RELEASES == 'true'
        with:
          subject-checksums: SHA256SUMS
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes -- shipdiff-* SHA256SUMS
