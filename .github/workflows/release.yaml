name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      CHART: deploy/helm/gnmic-fleet
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - name: Check that the tag is the version of the crate and of the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          has() { grep -qxF "$2" "$1" || { echo "::error::$1 lacks the line: $2"; exit 1; }; }
          has Cargo.toml "version = \"$version\""
          has "$CHART/Chart.yaml" "version: $version"
          has "$CHART/Chart.yaml" "appVersion: $version"
          echo "VERSION=$version" >>"$GITHUB_ENV"
          echo "REPOSITORY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - name: Build the image
        run: |
          buildah manifest create release
          for architecture in amd64 arm64; do
            make image ENGINE=buildah "PLATFORM=linux/$architecture" "IMAGE=localhost/gnmic-fleet:$architecture"
            buildah manifest add release "containers-storage:localhost/gnmic-fleet:$architecture"
          done
      - name: Package the chart, with that image as its default
        run: |
          sed -i "s|^  repository: \"\"$|  repository: $REPOSITORY|" "$CHART/values.yaml"
          helm package "$CHART"
          helm template "gnmic-fleet-$VERSION.tgz" | grep -F "image: \"$REPOSITORY:$VERSION\""
      - name: Push both
        env:
          TOKEN: ${{ github.token }}
        run: |
          buildah login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          buildah manifest push --all release "docker://$REPOSITORY:$VERSION"
          helm push "gnmic-fleet-$VERSION.tgz" "oci://$REPOSITORY/charts"
