# From the project's root: docker build -f contrib/docker/Dockerfile -t tasktally .
FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
        build-essential autoconf automake pkg-config libcurl4-openssl-dev libevent-dev \
        libjansson-dev libsqlite3-dev libyaml-dev uthash-dev zlib1g-dev
WORKDIR /src
COPY . .
# The clean is for a context that holds the host's own build.
RUN ./autogen.sh && ./configure && make clean && make -j"$(nproc)" tasktally && strip tasktally

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
        ca-certificates libcurl4 libevent-2.1-7 libjansson4 libsqlite3-0 libyaml-0-2 tzdata zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/lib/tasktally
COPY --from=build /src/tasktally /usr/local/bin/tasktally
ENV STATE_DIRECTORY=/var/lib/tasktally
USER 65532:65532
ENTRYPOINT ["tasktally"]
CMD ["run"]
