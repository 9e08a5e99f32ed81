FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin gnmic-fleet

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/gnmic-fleet /gnmic-fleet
USER 65532:65532
ENTRYPOINT ["/gnmic-fleet"]
