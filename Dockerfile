FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY indexing indexing
COPY migrations migrations
# The lock also pins the development tools. As a constraint, it installs none of them.
RUN python -m venv /opt/casekin \
    && /opt/casekin/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
COPY --from=build /opt/casekin /opt/casekin
RUN useradd --uid 10001 --create-home --home-dir /data casekin
USER 10001
# The home folder also gets the encoder and the compiled kernels, so the volume keeps them.
ENV PATH=/opt/casekin/bin:$PATH HOME=/data CASEKIN_DATA_DIR=/data/casekin
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]
CMD ["casekin", "serve", "--host", "0.0.0.0", "--port", "8000"]
