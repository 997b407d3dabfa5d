FROM python:3.11.15-slim AS base
ENV PATH=/opt/postroom/bin:$PATH PYTHONUNBUFFERED=1

FROM base AS build
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/postroom \
    && /opt/postroom/bin/pip install -c /source/constraints.txt /source

FROM base
RUN useradd --uid 10001 --create-home postroom
COPY --from=build /opt/postroom /opt/postroom
USER 10001
WORKDIR /home/postroom
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN mkdir -m 700 database

# With the model in the image, a new worker downloads nothing. Empty means the default model.
ARG POSTROOM_EMBEDDING_MODEL=
ARG POSTROOM_EMBEDDING_PRECISION=
# Any value leaves the model out. It is not the server's URL, whose password would stay in the image.
ARG EMBEDDING_SERVER=
ENV POSTROOM_CACHE_DIR=/home/postroom/cache POSTROOM_EMBEDDING_MODEL=$POSTROOM_EMBEDDING_MODEL
ENV POSTROOM_EMBEDDING_PRECISION=$POSTROOM_EMBEDDING_PRECISION
RUN [ -n "$EMBEDDING_SERVER" ] || python -P -m search.fetch

ENV POSTROOM_HOST=0.0.0.0
EXPOSE 8700
CMD ["postroom", "serve"]
