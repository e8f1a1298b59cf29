# The full image has the C++ compiler that pyjpegls, which highdicom needs, is built with.
FROM python:3.15-trixie AS build

# torch for Linux brings several gigabytes of CUDA libraries. Name PyTorch's CPU index here to leave them out.
ARG PIP_EXTRA_INDEX_URL
# Add evaluation or training to run those commands in the container.
ARG EXTRAS=postgres,pacs
RUN --mount=type=bind,target=/source python -m venv /opt/sdr && /opt/sdr/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.15-slim-trixie
COPY --from=build /opt/sdr /opt/sdr
RUN useradd --uid 10001 --create-home sdr \
    && install -d -m 0700 -o sdr -g sdr /data /cache

USER 10001
ENV PATH=/opt/sdr/bin:$PATH SDR_DATA_DIR=/data SDR_CACHE_DIR=/cache/sdr HF_HOME=/cache/huggingface
VOLUME ["/data", "/cache"]
EXPOSE 7860
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:7860/health', timeout=10)"]

# A container listens beyond loopback, so it needs an account: run `user add NAME --admin` first.
ENTRYPOINT ["sdr"]
CMD ["serve", "--host", "0.0.0.0"]
