FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/app uv sync --locked --no-dev --no-editable --compile-bytecode

FROM python:3.12-slim
# Reports are frozen as they are drawn, so a name in a script with no font would be boxes for good.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fontconfig fonts-noto-cjk fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 stainwatch && install -d -o stainwatch -m 700 /backups
COPY --from=build /app /app
ENV PATH=/app/bin:$PATH PYTHONUNBUFFERED=1
USER stainwatch
WORKDIR /home/stainwatch
EXPOSE 8000
ENTRYPOINT ["stainwatch"]
CMD ["serve", "--host", "0.0.0.0"]
