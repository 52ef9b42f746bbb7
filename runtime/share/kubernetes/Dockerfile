# Images for Iskra's Pods. docs/kubernetes.md says which to choose.

ARG DEBIAN=docker.io/library/debian:12-slim

# For a program that iskra-submit uploads, which brings its own libraries:
#     docker build --target base --tag iskra-base .
FROM $DEBIAN AS base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 185 --gid 0 --no-create-home --home-dir /tmp iskra
# A number, so that Kubernetes can tell that it is not root.
USER 185

# For a program that was built on Debian 12, and is submitted as local:///opt/app/PROGRAM:
#     docker build --file Dockerfile --build-arg PROGRAM=pi --tag pi DIRECTORY_OF_THE_PROGRAM
FROM base AS application
USER 0
# What Iskra uses. Add what your program does.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      libarchive13 libboost-context1.81.0 libcaf-core0.17 libcsv3 libexpat1 libfmt9 libgsasl18 \
      libprotobuf-lite32 libsimdjson14 libspdlog1.10 libyaml-cpp0.7 \
 && rm -rf /var/lib/apt/lists/*
ARG PROGRAM
COPY $PROGRAM /opt/app/
RUN test -x "/opt/app/$PROGRAM" && ! ldd "/opt/app/$PROGRAM" | grep 'not found'
USER 185
