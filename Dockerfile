FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The certificates are for a PostgreSQL store over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/phishd /usr/bin/
# The ids are fixed, because a state folder on the host must have them too.
RUN groupadd --system --gid 999 phishd \
    && useradd --system --uid 999 --gid 999 --home-dir /var/lib/phishd phishd \
    && install -d -o phishd -g phishd -m 711 /var/lib/phishd
USER phishd
VOLUME /var/lib/phishd
EXPOSE 8897 9897
ENTRYPOINT ["phishd"]
CMD ["serve", "--listen", "inet:0.0.0.0:8897", "--http", "0.0.0.0:9897"]
