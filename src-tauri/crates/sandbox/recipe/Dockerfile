ARG BASE=debian:bookworm-slim
FROM $BASE
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bash ca-certificates coreutils file git jq procps python-is-python3 python3 python3-venv \
        ripgrep unzip \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
ENV LANG=C.UTF-8
