FROM python:3.11-slim

# For Chinese names in figures.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --uid 1000 --create-home ecgreview \
    && install --directory --owner ecgreview /data

USER ecgreview
WORKDIR /data
ENV ECGREVIEW_HOME=/data PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["ecgreview", "serve", "--host", "0.0.0.0"]
