# The service, for USB and network cameras. See docs/container.md.
# Any image of Debian 12 or 13 will do as the base.
ARG BASE=debian:trixie-slim
FROM $BASE

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent nirscene \
    && install -d -o nirscene -g nirscene -m 700 /data /var/cache/nirscene

COPY . /usr/src/nirscene
RUN python3 -m venv /opt/nirscene \
    && /opt/nirscene/bin/pip install --no-cache-dir --prefer-binary \
        --constraint /usr/src/nirscene/deploy/versions/newest.txt /usr/src/nirscene \
    && install -m 644 /usr/src/nirscene/deploy/warm_up.py /opt/nirscene \
    && install -m 755 /usr/src/nirscene/deploy/container/* /usr/local/bin

ENV PATH=/opt/nirscene/bin:/usr/local/bin:/usr/bin:/bin \
    STATE_DIRECTORY=/data \
    XDG_CACHE_HOME=/var/cache/nirscene \
    NUMBA_CACHE_DIR=/var/cache/nirscene/numba \
    MPLCONFIGDIR=/var/cache/nirscene/matplotlib
USER 10001:10001
WORKDIR /data
RUN python /opt/nirscene/warm_up.py

VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m CMD ["nirscene-health"]
ENTRYPOINT ["nirscene"]
CMD ["run", "--port", "8080", "--host", "0.0.0.0"]
