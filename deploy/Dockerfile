# Both stages are Debian 12, so that the binary finds the glibc that it was linked with.
# The compiler runs on the builder's own architecture, since it would take hours under emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/rust:1.95.0-bookworm AS build
ARG TARGETARCH
RUN case $TARGETARCH in \
      amd64) echo x86_64 >/cpu ;; \
      arm64) echo aarch64 >/cpu ;; \
      *) echo "the platform must be linux/amd64 or linux/arm64, not '$TARGETARCH'" >&2; exit 1 ;; \
    esac
RUN command -v "$(cat /cpu)-linux-gnu-gcc" || { \
      apt-get update && apt-get install -y --no-install-recommends "crossbuild-essential-$TARGETARCH" && \
      rustup target add "$(cat /cpu)-unknown-linux-gnu"; \
    }
ENV CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    target=$(cat /cpu)-unknown-linux-gnu && \
    cargo build --release --locked --bin gnmic-fleet --target "$target" && \
    cp "target/$target/release/gnmic-fleet" /gnmic-fleet

# glibc, libgcc and CA certificates, and no shell.
# Buildah 1.28 would otherwise keep the first stage's platform.
FROM --platform=$TARGETPLATFORM gcr.io/distroless/cc-debian12:nonroot
LABEL org.opencontainers.image.title=gnmic-fleet org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /gnmic-fleet /gnmic-fleet
# By default glibc gives each thread a heap of its own, and large buffers come to stay in it.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=524288
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8081 8082
ENTRYPOINT ["/gnmic-fleet"]
