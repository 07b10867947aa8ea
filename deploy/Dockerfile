# Images from one base: Tyr's own, which is the default target, and those that compose runs beside it.
# The context is the repository's root.
ARG BASE=debian:bookworm-slim

FROM $BASE AS base
COPY deploy/packages.sh deploy/packages.txt /usr/local/lib/packages/
COPY deploy/admin-get.sh /usr/local/bin/admin-get

FROM base AS redis
RUN /usr/local/lib/packages/packages.sh install run && rm -rf /var/lib/apt/lists/*
USER redis
ENTRYPOINT ["redis-server", "--dir", "/var/lib/redis"]

FROM base AS postgres
RUN /usr/local/lib/packages/packages.sh install postgres && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/*
COPY deploy/postgres.sh /usr/local/bin/run-postgres
ENV PGDATA=/var/lib/postgresql/data PGHOST=127.0.0.1
USER postgres
ENTRYPOINT ["run-postgres"]

FROM base AS proxy
RUN /usr/local/lib/packages/packages.sh install bench && rm -rf /var/lib/apt/lists/*
COPY deploy/haproxy.cfg /etc/haproxy/haproxy.cfg
USER haproxy
STOPSIGNAL SIGUSR1
ENTRYPOINT ["haproxy", "-db", "-f", "/etc/haproxy/haproxy.cfg"]

FROM base AS prometheus
RUN /usr/local/lib/packages/packages.sh install monitor && rm -rf /var/lib/apt/lists/*
COPY deploy/monitoring/prometheus.yml deploy/monitoring/alerts.yml /etc/prometheus/
RUN chown prometheus: /var/lib/prometheus
USER prometheus
ENTRYPOINT ["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/var/lib/prometheus/data"]

FROM base AS build
RUN /usr/local/lib/packages/packages.sh install build
COPY . /src
ARG CFLAGS
ARG LTO
RUN cd /src && make && mkdir -p /opt/tyr/lib && cp -r build/bin build/share /opt/tyr && cp -r build/lib/tyr /opt/tyr/lib \
 && bash /opt/tyr/share/tyr/libraries.sh /opt/tyr/bin/* /opt/tyr/lib/tyr/*.so >/libraries

FROM base AS tyr
COPY --from=build /libraries /usr/local/lib/packages/libraries
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive xargs -a /usr/local/lib/packages/libraries \
    apt-get -qq install --no-install-recommends ca-certificates >/dev/null \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-log-init --home-dir /var/lib/tyr --shell /usr/sbin/nologin tyr \
 && install -d -o tyr -g tyr -m 700 /var/lib/tyr
COPY --from=build /opt/tyr /opt/tyr
ENV PATH=/opt/tyr/bin:$PATH TYR_PROCESS__HOST=0.0.0.0 TYR_CLUSTER__SECRET_FILE=/var/lib/tyr/tyr.secret
USER 10001:10001
CMD ["tyr", "help"]
