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

# For a program in the image, which is then submitted as local:///opt/app/run:
#     iskra-submit --write-bundle app ./pi
#     docker build --file Dockerfile --tag pi app
FROM base AS application
COPY . /opt/app/
