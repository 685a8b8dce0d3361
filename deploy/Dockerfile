# The one image, for `serve`, `collect` and every other command. From the project's root:
#   docker build -f deploy/Dockerfile -t podberth:0.2.0 .

# It needs Rust 1.95 or later, a C compiler, make, and CA certificates at Debian's path.
ARG BUILD_IMAGE=rust:1.95-bookworm
# It needs libgcc, and a glibc no older than the build image's. Nothing is run in it, so a distroless image will do.
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
# --no-default-features leaves out the live AWS collector, and half of the build.
ARG FEATURES=""
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --bin podberth ${FEATURES} && cp target/release/podberth /podberth

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="podberth" \
      org.opencontainers.image.description="A scheduling advisor for Kubernetes on AWS" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/LICENSE /usr/share/doc/podberth/LICENSE
COPY --from=build /podberth /usr/local/bin/podberth
# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
EXPOSE 50051
ENTRYPOINT ["/usr/local/bin/podberth"]
# The image has no Postgres, so this needs DATABASE_URL. It also needs PODBERTH_AUTH_FILE or PODBERTH_INSECURE.
CMD ["serve", "--listen", "0.0.0.0:50051"]
