FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked && install -s target/release/shipdiff /shipdiff
RUN install -d -m 700 /empty/data

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /shipdiff /usr/local/bin/
COPY --from=build --chown=65532:65532 /empty/data /data
USER 65532:65532
# There is no pip here to ask, so Python packages need SHIPDIFF_PYPI_INDEX.
ENV SHIPDIFF_DATA_DIR=/data SHIPDIFF_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s CMD ["shipdiff", "ready"]
ENTRYPOINT ["shipdiff"]
CMD ["serve"]
