FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
# git is for `softid demo`, and for CI jobs that fetch.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 softid
COPY --from=build /installed/bin/ /usr/local/bin/
USER 1000
WORKDIR /repo
ENTRYPOINT ["softid"]
CMD ["--help"]
