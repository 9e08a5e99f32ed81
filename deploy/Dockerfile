# Both stages are Debian 12, so that the binary finds the glibc that it was linked with.
FROM docker.io/library/rust:1.95-bookworm AS build
ARG TARGETARCH
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,id=target-$TARGETARCH,target=/source/target \
    cargo build --release --locked --bin gnmic-fleet && cp target/release/gnmic-fleet /gnmic-fleet

# glibc, libgcc and CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
LABEL org.opencontainers.image.title=gnmic-fleet org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /gnmic-fleet /gnmic-fleet
# By default glibc gives each thread a heap of its own, and large buffers come to stay in it.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=524288
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8081 8082
ENTRYPOINT ["/gnmic-fleet"]
