# For CUDA: --build-arg TORCH_INDEX=https://pypi.org/simple, whose torch brings its own CUDA libraries.
# BASE may be any Debian-like image with Python 3.11 to 3.14.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY constraints.txt ./
RUN python3 -m venv /opt/clan \
 && /opt/clan/bin/pip install --constraint constraints.txt --index-url "${TORCH_INDEX}" --no-deps torch
COPY . ./
RUN /opt/clan/bin/pip install --constraint constraints.txt .

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin clan \
 && install -d -o clan -g clan -m 700 /state /bundles
COPY --from=build /opt/clan /opt/clan
# The service will not listen on this address without CLAN_TOKENS.
ENV PATH=/opt/clan/bin:$PATH CLAN_HOST=0.0.0.0 CLAN_STATE=/state PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
  CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
ENTRYPOINT ["clan"]
CMD ["serve"]
